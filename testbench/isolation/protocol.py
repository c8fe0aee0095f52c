"""What the rest of the package knows of the process that a job runs in."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any, Protocol

from testbench.model.journal import Journal
from testbench.model.messages import Reply, Request


class Record(Protocol):
    """What a compiler or an executor has done so far, which outlives its process."""

    @property
    def journal(self) -> Journal: ...

    def output(self) -> tuple[str, str]:
        """What was printed on descriptors 1 and 2 since the last `restart`."""

    def restart(self) -> None:
        """Forget the output so far, and start the time limit again."""

    def is_open(self) -> bool:
        """False once the process has ended, so that it can take no more requests."""

    def close(self) -> None: ...


class Transport(Record, Protocol):
    """Carries requests to one `engine.job.Job`. They raise Halt or UsageError as the job does."""

    def request(self, request: Request[Reply]) -> Reply: ...

    def call(self, name: str, arguments: list[Any], in_place: Collection[int], frozen: list[int]) -> list[Any]:
        """Call a compiled function. The arrays at the positions `in_place` show what it wrote.

        `frozen` holds the positions of those that stand in for read-only arrays.
        """


class Transcript:
    """A Record that is kept in memory, for a part that has no process of its own by the time that anyone asks."""

    def __init__(self) -> None:
        self.journal = Journal()
        # By descriptor, the pieces of text that were printed there.
        self.printed: defaultdict[int, list[str]] = defaultdict(list)

    def output(self) -> tuple[str, str]:
        return "".join(self.printed[1]), "".join(self.printed[2])

    def restart(self) -> None:
        self.printed.clear()

    def is_open(self) -> bool:
        return True

    def close(self) -> None:
        """There is nothing to release."""
