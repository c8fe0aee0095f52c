"""The transport to a forked worker, which also holds the worker to its limits."""

import contextlib
import os
import resource
import select
import signal
import socket
import tempfile
import time
from collections.abc import Collection
from pathlib import Path
from typing import IO, Any, NoReturn

from testbench.case import Limits
from testbench.errors import Halt, UsageError
from testbench.isolation import wire
from testbench.isolation.client import ForkServer
from testbench.isolation.postmortem import Remains, examine, without_evidence
from testbench.isolation.protocol import NUMBER, Transport
from testbench.journal import OUR_CODE, FileJournal
from testbench.status import Status

_POLL_SECONDS = 0.02
# For the stack trace that SIGABRT asks for, before SIGKILL follows.
_GRACE_SECONDS = 2.0
_STARTUP_SECONDS = 120.0


class ServerLost(Halt):
    def __init__(self, log: str) -> None:
        super().__init__(Status.INTERNAL_ERROR, f"the fork server stopped\n{log}".strip())
        self.log = log


class Forked(Transport):
    def __init__(self, server: ForkServer, limits: Limits, *, executes: bool) -> None:
        self._server = server
        self._limits = limits
        self._ended: Halt | None = None
        self.exit_code: int | None = None
        self._owner = os.getpid()
        with contextlib.ExitStack() as resources:
            files = [resources.enter_context(tempfile.TemporaryFile(buffering=0)) for _ in range(3)]
            self._stdout, self._stderr, self._journal_file = files
            self.journal = FileJournal(self._journal_file.fileno())
            self._lifeline, their_lifeline = map(resources.enter_context, socket.socketpair())
            self._channel, their_channel = map(resources.enter_context, socket.socketpair())
            self._start([their_lifeline, their_channel, *files], executes)
            self._resources = resources.pop_all()

    def _start(self, theirs: list[Any], executes: bool) -> None:
        with theirs[0], theirs[1], contextlib.suppress(ConnectionError):
            self._server.start_worker([item.fileno() for item in theirs], executes=executes)
        pid = self._hear(_STARTUP_SECONDS)
        if pid is None:
            raise ServerLost(f"it did not answer within {_STARTUP_SECONDS:g} s")
        self._memory_file = Path(f"/proc/{pid}/statm")
        self._channel.settimeout(_POLL_SECONDS)
        self._deadline = time.monotonic() + self._limits.timeout
        folder = None
        with contextlib.suppress(FileNotFoundError):
            folder = str(Path.cwd())
        wire.send(self._channel, {"folder": folder, "changed": self._server.environment_changes()})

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
            self._send_signal(signal.SIGKILL)
            raise
        self._check_output()
        if "usage" in reply:
            raise UsageError(reply["usage"])
        if "status" in reply:
            raise Halt(Status(reply["status"]), reply["message"])
        return reply["value"]

    def call(self, name: str, arguments: list[Any], in_place: Collection[int]) -> list[Any]:
        from testbench.values.views import from_regions, to_regions

        regions, views = to_regions({position: arguments[position] for position in in_place})
        others = [None if position in in_place else value for position, value in enumerate(arguments)]
        results, regions = self.request("call", name=name, arguments=others, regions=regions, views=views)
        for position, view in from_regions(regions, views).items():
            arguments[position][...] = view
        return list(results)

    def _watch(self) -> None:
        # The channel stays open if the worker left a child of its own.
        ready = select.poll()
        ready.register(self._lifeline, select.POLLIN)
        if ready.poll(0):
            self._end(None)
        self._check_output()
        if self._private_memory() > self._limits.memory_limit:
            limit = f"{self._limits.memory_limit:,} bytes (memory_limit)"
            self._end(Halt(Status.RESOURCE_LIMIT, f"the job used more memory than the limit of {limit}"))
        if time.monotonic() > self._deadline:
            self._end(Halt(Status.TIMEOUT, f"the job ran past the time limit of {self._limits.timeout:g} s"))

    def _check_output(self) -> None:
        if sum(map(_size, (self._stdout, self._stderr, self._journal_file))) > self._limits.output_limit:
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
            self._send_signal(signal.SIGABRT)
        status = self._hear(_GRACE_SECONDS)
        if status is None:
            self._send_signal(signal.SIGKILL)
            status = self._hear(None)
        assert status is not None
        self.exit_code = os.waitstatus_to_exitcode(status)
        remains = Remains(self.exit_code, _tail(self._stdout), _tail(self._stderr))
        self._ended = examine(remains, limit, in_our_code=self.journal.activity() == OUR_CODE)
        raise self._ended from None

    def _hear(self, seconds: float | None) -> int | None:
        self._lifeline.settimeout(seconds)
        try:
            data = self._lifeline.recv(NUMBER.size)
        except TimeoutError:
            return None
        except ConnectionError:
            data = b""
        if not data:
            self._ended = ServerLost(self._server.log())
            raise self._ended
        return int(NUMBER.unpack(data)[0])

    def _send_signal(self, number: int) -> None:
        with contextlib.suppress(OSError):
            self._lifeline.send(bytes([number]))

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
        # A forked copy of the caller may hold the lifeline too, so closing ours is not enough.
        if os.getpid() == self._owner:
            self._send_signal(signal.SIGKILL)
        self._resources.close()


def _size(file: IO[bytes]) -> int:
    return os.fstat(file.fileno()).st_size


def _read(file: IO[bytes], size: int, offset: int) -> str:
    return os.pread(file.fileno(), size, offset).decode(errors="replace")


def _tail(file: IO[bytes], size: int = 1 << 20) -> str:
    return _read(file, min(size, _size(file)), max(0, _size(file) - size))
