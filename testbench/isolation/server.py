"""The fork server: it imports MLIR once, forks a worker for each job, and reports how each one ended.

A caller asks for a worker by sending descriptors over the control socket. One of them is a lifeline: the
server writes the worker's pid and later its wait status there, takes signal numbers to deliver from it, and
kills the worker when it closes. When the control socket closes, the server kills all workers and exits.
"""

import contextlib
import gc
import os
import resource
import selectors
import signal
import socket
from typing import NamedTuple, NoReturn

from testbench.engine import signals
from testbench.engine.context import new_context, skip_dialect_modules
from testbench.engine.native import libc
from testbench.isolation import warmup, worker
from testbench.isolation.control import COMPILES, EXECUTES, INTERPRETS, NUMBER

_PR_SET_PDEATHSIG = 1
# One command needs a worker for the probe and one for its job. A caller that asks for a third will ask for many.
_WORKERS_OF_ONE_COMMAND = 2


def serve(control: int) -> NoReturn:
    resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))
    # A caller's ignored or blocked signals are inherited, and would disarm the timeout.
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    signals.leave_evidence()
    skip_dialect_modules()
    _Server(socket.socket(fileno=control)).run()


class _Spare(NamedTuple):
    """A worker that waits for the descriptors of its job to come through the door."""

    pid: int
    door: socket.socket


class _Server:
    def __init__(self, control: socket.socket) -> None:
        self._control = control
        self._lifelines: dict[int, socket.socket] = {}
        self._context = new_context()
        # The kinds of job for which all is loaded.
        self._kinds = {COMPILES}
        self._spare: _Spare | None = None
        self._workers_started = 0
        self._wakeup, self._waker = socket.socketpair()
        self._waker.setblocking(False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.set_wakeup_fd(self._waker.fileno(), warn_on_full_buffer=False)
        self._selector = selectors.PollSelector()
        self._selector.register(control, selectors.EVENT_READ, self._start_worker)
        self._selector.register(self._wakeup, selectors.EVENT_READ, self._reap)
        self._warm_up()

    def run(self) -> NoReturn:
        while True:
            key, _ = self._selector.select()[0]
            key.data()

    def _start_worker(self) -> None:
        kind, descriptors, _, _ = socket.recv_fds(self._control, 1, 8)
        if not kind:
            self._shut_down()
        lifeline = socket.socket(fileno=descriptors[0])
        self._load_for(kind)
        spare, self._spare = self._spare or self._fork(unneeded=descriptors), None
        with spare.door, contextlib.suppress(ConnectionError):
            socket.send_fds(spare.door, [kind], descriptors[1:])
        for descriptor in descriptors[1:]:
            os.close(descriptor)
        self._lifelines[spare.pid] = lifeline
        self._selector.register(lifeline, selectors.EVENT_READ, lambda: self._obey(spare.pid))
        _tell(lifeline, spare.pid)
        self._workers_started += 1
        if self._workers_started == _WORKERS_OF_ONE_COMMAND + 1:
            warmup.load_for_many_jobs()
            gc.freeze()
        # The next job's fork happens while this one runs.
        self._spare = self._fork(unneeded=[])

    def _load_for(self, kind: bytes) -> None:
        """Load what this kind of job needs, if no earlier job has needed it."""
        if kind in self._kinds:
            return
        warmup.load_execution()
        if kind == INTERPRETS:
            warmup.load_interpreter()
        self._kinds |= {EXECUTES, kind}
        self._warm_up()
        # The spare worker was forked without it.
        if self._spare:
            self._spare.door.close()
            self._spare = None

    def _warm_up(self) -> None:
        warmup.rehearse(executes=EXECUTES in self._kinds)
        # A collection in a worker would touch, and so copy, every page that holds an object.
        gc.freeze()

    def _fork(self, unneeded: list[int]) -> _Spare:
        door, far_side = socket.socketpair()
        server = os.getpid()
        if pid := os.fork():
            far_side.close()
            # Its own group, so that whatever it starts dies with it.
            os.setpgid(pid, pid)
            return _Spare(pid, door)
        try:
            libc.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
            if os.getppid() == server:
                signal.set_wakeup_fd(-1)
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                for inherited in (door, self._control, self._wakeup, self._waker, *self._lifelines.values()):
                    inherited.close()
                for descriptor in unneeded:
                    os.close(descriptor)
                worker.work(self._context, far_side)
        finally:
            os._exit(0)

    def _obey(self, pid: int) -> None:
        lifeline = self._lifelines[pid]
        try:
            order = lifeline.recv(1)
        except ConnectionError:
            order = b""
        if not order:
            self._selector.unregister(lifeline)
        _signal(pid, order[0] if order else signal.SIGKILL)

    def _reap(self) -> None:
        self._wakeup.recv(4096)
        with contextlib.suppress(ChildProcessError):
            while ended := os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT):
                # Until it is reaped, its pid cannot belong to anyone else.
                _signal(ended.si_pid, signal.SIGKILL)
                self._report(*os.waitpid(ended.si_pid, 0))

    def _report(self, pid: int, status: int) -> None:
        if self._spare and self._spare.pid == pid:
            self._spare.door.close()
            self._spare = None
        if pid in self._lifelines:
            with self._lifelines.pop(pid) as lifeline, contextlib.suppress(KeyError):
                _tell(lifeline, status)
                self._selector.unregister(lifeline)

    def _shut_down(self) -> NoReturn:
        for pid in [*self._lifelines, *([self._spare.pid] if self._spare else [])]:
            _signal(pid, signal.SIGKILL)
            os.waitpid(pid, 0)
        os._exit(0)


def _tell(lifeline: socket.socket, number: int) -> None:
    with contextlib.suppress(OSError):
        lifeline.send(NUMBER.pack(number))


def _signal(pid: int, number: int) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.killpg(pid, number)
