"""The transport to a forked worker, which also holds the worker to its limits."""

import contextlib
import signal
from collections.abc import Collection
from typing import Any, NoReturn

from testbench.errors import Halt, Status, UsageError
from testbench.isolation import wire
from testbench.isolation.client import ForkServer
from testbench.isolation.postmortem import examine
from testbench.isolation.process import ServerLost, WorkerProcess
from testbench.isolation.watch import GRACE_SECONDS, POLL_SECONDS, Watch
from testbench.model.comparison import Solve
from testbench.model.journal import OUR_CODE, FileJournal
from testbench.model.limits import Limits
from testbench.model.messages import Call, Raised, Reply, Request

_SECONDS_TO_FLUSH = 0.5


class Forked:
    def __init__(self, server: ForkServer, limits: Limits, *, executes: bool, interprets: bool = False) -> None:
        self._server_pid = server.pid
        self._ended: Halt | None = None
        with contextlib.ExitStack() as resources:
            self._limits = resources.enter_context(contextlib.closing(Watch(limits)))
            streams = {1: self._limits.stdout.fileno(), 2: self._limits.stderr.fileno()}
            self._worker = WorkerProcess(server, streams, executes=executes, interprets=interprets)
            resources.callback(self._worker.close)
            self._resources = resources.pop_all()
        self.journal: FileJournal = self._worker.journal
        self._channel = self._worker.channel
        self._channel.settimeout(POLL_SECONDS)
        self._limits.restart()

    def request(self, request: Request[Reply]) -> Reply:
        if self._ended:
            raise Halt(self._ended.status, f"an earlier call ended this module's process: {self._ended.message}")
        try:
            wire.send(self._channel, request, self._watch)
            reply: Reply | Raised | Solve = wire.receive(self._channel, self._watch)
            while isinstance(reply, Solve):
                from testbench.isolation.solver import solve

                wire.send(self._channel, solve(reply, self._watch), self._watch)
                reply = wire.receive(self._channel, self._watch)
        except ConnectionError:
            self._end(None)
        except BaseException:
            # After Ctrl-C the worker is still busy, and its reply would be taken for the next one's.
            self._ended = self._ended or Halt(Status.CRASH, "it was interrupted")
            # This signal lets the worker write out what the program has printed.
            self._worker.send_signal(signal.SIGABRT)
            with contextlib.suppress(ServerLost):
                self._worker.wait(_SECONDS_TO_FLUSH)
            self._worker.send_signal(signal.SIGKILL)
            raise
        self._check_output()
        if isinstance(reply, Raised):
            raise Halt(reply.status, reply.message) if reply.status else UsageError(reply.message)
        return reply

    def call(self, name: str, arguments: list[Any], in_place: Collection[int], frozen: list[int]) -> list[Any]:
        from testbench.values.views import from_regions

        returned = self.request(call := Call.with_copies(name, arguments, in_place, frozen))
        for position, view in from_regions(returned.regions, call.views).items():
            arguments[position][...] = view
        return returned.results

    def _watch(self) -> None:
        # The channel stays open if the worker left a child of its own.
        if self._worker.has_ended():
            self._end(None)
        self._check_output()
        if limit := self._limits.passed_limit(self._worker.pid):
            self._end(limit)

    def _check_output(self) -> None:
        if limit := self._limits.passed_output_limit(self.journal.size()):
            self._end(limit)

    def _end(self, limit: Halt | None) -> NoReturn:
        """Stop the worker for passing a limit, or find out why it died."""
        if limit:
            self._worker.send_signal(signal.SIGABRT)
        try:
            while (exit_code := self._worker.wait(GRACE_SECONDS)) is None:
                self._worker.send_signal(signal.SIGKILL)
        except ServerLost as lost:
            self._ended = lost
        else:
            remains = self._limits.remains(exit_code, twin=self._server_pid)
            self._ended = examine(remains, limit, in_our_code=self.journal.activity() == OUR_CODE)
        raise self._ended from None

    def output(self) -> tuple[str, str]:
        return self._limits.output()

    def restart(self) -> None:
        self._limits.restart()

    def is_open(self) -> bool:
        return self._ended is None

    def close(self) -> None:
        self._resources.close()
