"""A served MLIR command, which looks to lit's shell like the process that it asked for."""

import contextlib
import os
import subprocess
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import IO, Any

from testbench.errors import Halt, Status
from testbench.isolation import wire
from testbench.isolation.client import server_for
from testbench.isolation.process import WorkerProcess
from testbench.model.journal import OUR_CODE, Event, HandedOver, Stopped
from testbench.model.messages import Become


class StandIn:
    """The streams of something that stands in for a `subprocess.Popen`, as lit uses them."""

    stdin: IO[str] | None
    stdout: IO[str] | None
    stderr: IO[str] | None

    @contextlib.contextmanager
    def _connected(self, streams: list[Any]) -> Iterator[dict[int, int]]:
        """Take Popen's three stream arguments, and give the descriptor that the command gets for each stream."""
        ours: list[IO[str] | None] = [None, None, None]
        theirs: dict[int, int] = {}
        with contextlib.ExitStack() as far_ends:
            for number, stream in enumerate(streams):
                if stream == subprocess.PIPE:
                    reading, writing = os.pipe()
                    is_input = number == 0
                    near, theirs[number] = (writing, reading) if is_input else (reading, writing)
                    ours[number] = os.fdopen(near, "w" if is_input else "r", errors="replace")
                    far_ends.callback(os.close, theirs[number])
                else:
                    theirs[number] = theirs[1] if stream == subprocess.STDOUT else stream.fileno()
            self.stdin, self.stdout, self.stderr = ours
            yield theirs

    def communicate(self) -> tuple[str | None, str | None]:
        with ThreadPoolExecutor(1) as pool:
            errors = pool.submit(self.stderr.read) if self.stderr else None
            printed = self.stdout.read() if self.stdout else None, errors.result() if errors else None
        # lit next drains the earlier commands of the pipe, and would take the input that this one has yet to read.
        self.wait()
        return printed

    def wait(self) -> int | None:
        raise NotImplementedError

    def close(self) -> None:
        for stream in filter(None, (self.stdin, self.stdout, self.stderr)):
            stream.close()


class ServedProcess(StandIn):
    def __init__(self, order: Become, python: str | None, cwd: str, env: Mapping[str, str], streams: list[Any]) -> None:
        self.tool = order.tool
        self.events: list[Event] = []
        self.returncode: int | None = None
        with self._connected(streams) as theirs:
            executes = order.tool != "mlir-opt"
            self._worker = WorkerProcess(server_for(python), theirs, executes=executes, folder=cwd, environment=env)
        self.pid = self._worker.pid
        wire.send(self._worker.channel, order)

    @property
    def why_handed_over(self) -> str:
        """Why the real program ran the command after all, or "" if the bindings served it."""
        return "".join(event.reason for event in self.events if isinstance(event, HandedOver))

    def wait(self) -> int | None:
        if self.returncode is None:
            try:
                self.returncode = self._worker.wait()
            except Halt as lost:
                self.returncode, self.events = 1, [Stopped(Status.INTERNAL_ERROR, lost.message)]
            self.events += self._worker.journal.events(Event)
            if self.returncode and self._worker.journal.activity() == OUR_CODE:
                self.events.append(Stopped(Status.INTERNAL_ERROR, "testbench's own use of MLIR ended a command"))
        return self.returncode

    def close(self) -> None:
        self._worker.close()
        super().close()
