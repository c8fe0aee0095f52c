"""The transport to a forked worker, which also holds the worker to its limits."""

import contextlib
import os
import resource
import signal
import tempfile
import time
from collections.abc import Collection
from pathlib import Path
from typing import IO, Any, NoReturn

from testbench.errors import Halt, UsageError
from testbench.isolation import wire
from testbench.isolation.client import ForkServer
from testbench.isolation.postmortem import Remains, examine, without_evidence
from testbench.isolation.process import ServerLost, WorkerProcess
from testbench.isolation.protocol import Transport
from testbench.journal import OUR_CODE, FileJournal
from testbench.limits import Limits
from testbench.status import Status

_POLL_SECONDS = 0.02
# For the stack trace that SIGABRT asks for, before SIGKILL follows.
_GRACE_SECONDS = 2.0


class Forked(Transport):
    def __init__(self, server: ForkServer, limits: Limits, *, executes: bool) -> None:
        self._limits = limits
        self._ended: Halt | None = None
        with contextlib.ExitStack() as resources:
            self._stdout = resources.enter_context(tempfile.TemporaryFile(buffering=0))
            self._stderr = resources.enter_context(tempfile.TemporaryFile(buffering=0))
            streams = {1: self._stdout.fileno(), 2: self._stderr.fileno()}
            self._worker = WorkerProcess(server, streams, executes=executes)
            resources.callback(self._worker.close)
            self._resources = resources.pop_all()
        self.journal: FileJournal = self._worker.journal
        self._channel = self._worker.channel
        self._channel.settimeout(_POLL_SECONDS)
        self._memory_file = Path(f"/proc/{self._worker.pid}/statm")
        self._deadline = time.monotonic() + limits.timeout

    def request(self, method: str, /, **arguments: Any) -> Any:
        if self._ended:
            raise Halt(self._ended.status, f"an earlier call ended this module's process: {self._ended.message}")
        try:
            wire.send(self._channel, [method, arguments], self._watch)
            reply = wire.receive(self._channel, self._watch)
        except ConnectionError:
            self._end(None)
        except BaseException:
            # After Ctrl-C the worker is still busy, and its reply would be taken for the next one's.
            self._ended = self._ended or Halt(Status.CRASH, "it was interrupted")
            self._worker.send_signal(signal.SIGKILL)
            raise
        self._check_output()
        if "usage" in reply:
            raise UsageError(reply["usage"])
        if "status" in reply:
            raise Halt(Status(reply["status"]), reply["message"])
        return reply["value"]

    def call(self, name: str, arguments: list[Any], in_place: Collection[int], frozen: list[int]) -> list[Any]:
        from testbench.values.views import from_regions, to_regions

        regions, views = to_regions({position: arguments[position] for position in in_place})
        others = [None if position in in_place else value for position, value in enumerate(arguments)]
        results, regions = self.request(
            "call", name=name, arguments=others, frozen=frozen, regions=regions, views=views
        )
        for position, view in from_regions(regions, views).items():
            arguments[position][...] = view
        return list(results)

    def _watch(self) -> None:
        # The channel stays open if the worker left a child of its own.
        if self._worker.has_ended():
            self._end(None)
        self._check_output()
        if self._private_memory() > self._limits.memory_limit:
            limit = f"{self._limits.memory_limit:,} bytes (memory_limit)"
            self._end(Halt(Status.RESOURCE_LIMIT, f"the job used more memory than the limit of {limit}"))
        if time.monotonic() > self._deadline:
            self._end(Halt(Status.TIMEOUT, f"the job ran past the time limit of {self._limits.timeout:g} s"))

    def _check_output(self) -> None:
        if _size(self._stdout) + _size(self._stderr) + self.journal.size() > self._limits.output_limit:
            limit = f"{self._limits.output_limit:,} bytes (output_limit)"
            self._end(Halt(Status.RESOURCE_LIMIT, f"the job printed more than the limit of {limit}"))

    def _private_memory(self) -> int:
        # Resident pages, polled: RLIMIT_AS would turn a large allocation into a misleading SIGSEGV.
        try:
            _, resident, file_backed, *_ = map(int, self._memory_file.read_bytes().split())
        except OSError:
            return 0
        return (resident - file_backed) * resource.getpagesize()

    def _end(self, limit: Halt | None) -> NoReturn:
        """Stop the worker for passing a limit, or find out why it died."""
        if limit:
            self._worker.send_signal(signal.SIGABRT)
        try:
            while (exit_code := self._worker.wait(_GRACE_SECONDS)) is None:
                self._worker.send_signal(signal.SIGKILL)
        except ServerLost as lost:
            self._ended = lost
        else:
            remains = Remains(exit_code, _tail(self._stdout), _tail(self._stderr))
            self._ended = examine(remains, limit, in_our_code=self.journal.activity() == OUR_CODE)
        raise self._ended from None

    def output(self) -> tuple[str, str]:
        limit = int(min(self._limits.output_limit, 1 << 30))
        stdout, stderr = (_read(file, min(_size(file), limit), 0) for file in (self._stdout, self._stderr))
        return stdout, without_evidence(stderr)

    def restart(self) -> None:
        self._deadline = time.monotonic() + self._limits.timeout
        for file in (self._stdout, self._stderr):
            # The worker shares this file's position.
            if file.tell():
                file.seek(0)
                file.truncate()

    def is_open(self) -> bool:
        return self._ended is None

    def close(self) -> None:
        self._resources.close()


def _size(file: IO[bytes]) -> int:
    return os.fstat(file.fileno()).st_size


def _read(file: IO[bytes], size: int, offset: int) -> str:
    return os.pread(file.fileno(), size, offset).decode(errors="replace")


def _tail(file: IO[bytes], size: int = 1 << 20) -> str:
    return _read(file, min(size, _size(file)), max(0, _size(file) - size))
