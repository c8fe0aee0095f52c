"""Emulated streams: work is put off until something waits for it, so a missing wait shows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from testbench.engine.sanitize.ledger import Buffer
from testbench.engine.sanitize.report import Findings

# For each stream, how much of its work is known to come first.
Clock = dict[int, int]


@dataclass(frozen=True)
class Touch:
    """A range of memory that some work, or the host, reads or writes."""

    start: int
    size: int
    writes: bool
    on_host: bool
    # This is false for a kernel, which is given whole buffers and may use only a part.
    is_exact: bool = True

    def overlaps_with_a_write(self, other: "Touch") -> bool:
        overlap = self.start < other.start + other.size and other.start < self.start + self.size
        return overlap and (self.writes or other.writes)

    def clashes(self, other: "Touch") -> bool:
        return self.overlaps_with_a_write(other) and (self.is_exact or other.is_exact)


@dataclass(eq=False)
class Work:
    what: str
    site: int
    touches: Sequence[Touch]
    # A kernel's gives a generator, which yields whenever the kernel may be waiting for another.
    run: Callable[[], object]
    launch: Any = None
    stream: int = 0
    # What comes before it, itself included.
    clock: Clock = field(default_factory=dict)
    is_done: bool = False
    _turns: Iterator[None] | None = None

    def take_a_turn(self) -> None:
        if self._turns is None:
            started = self.run()
            self._turns = started if isinstance(started, Iterator) else iter(())
        self.is_done = next(self._turns, True) is True


@dataclass
class Streams:
    report: Findings
    line_of: Callable[[int], str]
    # Runs a batch of work, with the device's memory in reach.
    execute: Callable[[Sequence[Work]], None]
    pending: list[Work] = field(default_factory=list)
    # The clock of each stream and of each event, by its handle.
    clocks: dict[int, Clock] = field(default_factory=dict)

    def not_before(self, stream: int) -> list[Work]:
        """The pending work that could run beside whatever is put on this stream next."""
        return [work for work in self.pending if not _covers(self.clocks.get(stream, {}), work)]

    def enqueue(self, stream: int, work: Work) -> None:
        for earlier in self.not_before(stream):
            if any(a.clashes(b) for a in work.touches for b in earlier.touches):
                raise self._missing_wait_error(f"{work.what} on another stream uses memory of", earlier, work.site)
        clock = self.clocks.setdefault(stream, {})
        clock[stream] = clock.get(stream, 0) + 1
        work.stream, work.clock = stream, dict(clock)
        self.pending.append(work)

    def could_run(self, due: Sequence[Work]) -> list[Work]:
        """The work, among that which is due and that which is pending, that has nothing left to wait for."""
        unfinished = [work for work in (*due, *self.pending) if not work.is_done]
        first_of = {work.stream: work for work in reversed(unfinished)}.values()
        return [work for work in first_of if not any(_covers(work.clock, one) for one in first_of if one is not work)]

    def follow(self, follower: int, leader: int) -> None:
        """Order one stream or event after all the work that another has seen so far."""
        clock = self.clocks.setdefault(follower, {})
        for stream, number in self.clocks.get(leader, {}).items():
            clock[stream] = max(clock.get(stream, 0), number)

    def wait(self, stream_or_event: int) -> None:
        """Run the pending work that a stream or an event comes after."""
        clock = self.clocks.get(stream_or_event, {})
        due = [work for work in self.pending if _covers(clock, work)]
        self.pending = [work for work in self.pending if not _covers(clock, work)]
        self.execute(due)

    def wait_for_all(self) -> None:
        due, self.pending = self.pending, []
        self.execute(due)

    def check_host(self, touch: Touch, site: int, buffer: Buffer | None) -> None:
        """Stop the code if an access by the host clashes with pending work."""
        for work in self.pending:
            if any(other.on_host and touch.clashes(other) for other in work.touches):
                raise self._missing_wait_error(
                    f"host code {'writes' if touch.writes else 'reads'} memory of", work, site, buffer
                )

    def check_return(self) -> None:
        """Stop the code if pending work has yet to write to host memory when the function returns."""
        for work in self.pending:
            if any(touch.on_host and touch.writes for touch in work.touches):
                raise self._missing_wait_error("the function returns before the end of", work, work.site)

    def _missing_wait_error(self, action: str, work: Work, site: int, buffer: Buffer | None = None) -> Exception:
        message = f"{action} {work.what}{self.line_of(work.site)}, which nothing has waited for"
        return self.report.fatal("missing-wait", message, site or work.site, buffer)


def _covers(clock: Clock, work: Work) -> bool:
    """Whether the work is known to come before the point in time that the clock stands for."""
    return clock.get(work.stream, 0) >= work.clock[work.stream]
