"""The fork server: it imports MLIR once, forks a worker for each job, and reports how each one ended.

A caller asks for a worker by sending descriptors over the control socket. One of them is a lifeline: the
server writes the worker's pid and later its wait status there, takes signal numbers to deliver from it, and
kills the worker when it closes. When the control socket closes, the server kills all workers and exits.
"""

import contextlib
import ctypes
import gc
import importlib
import os
import resource
import selectors
import signal
import socket
from typing import NoReturn

from testbench.engine import probe, signals
from testbench.engine.context import new_context
from testbench.engine.native import libc
from testbench.isolation import worker
from testbench.isolation.protocol import EXECUTES, NUMBER

_PR_SET_PDEATHSIG = 1


def serve(control: int) -> NoReturn:
    resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))
    # A caller's ignored or blocked signals are inherited, and would disarm the timeout.
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    signals.leave_evidence()
    _Server(socket.socket(fileno=control)).run()


class _Server:
    def __init__(self, control: socket.socket) -> None:
        self._control = control
        self._lifelines: dict[int, socket.socket] = {}
        self._context = new_context()
        self._can_execute = False
        self._wakeup, self._waker = socket.socketpair()
        self._waker.setblocking(False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.set_wakeup_fd(self._waker.fileno(), warn_on_full_buffer=False)
        self._selector = selectors.PollSelector()
        self._selector.register(control, selectors.EVENT_READ, self._start_worker)
        self._selector.register(self._wakeup, selectors.EVENT_READ, self._reap)
        # A collection in a worker would touch, and so copy, every page that holds an object.
        gc.freeze()

    def run(self) -> NoReturn:
        while True:
            key, _ = self._selector.select()[0]
            key.data()

    def _start_worker(self) -> None:
        kind, descriptors, _, _ = socket.recv_fds(self._control, 1, 8)
        if not kind:
            self._shut_down()
        if kind == EXECUTES and not self._can_execute:
            self._load_execution()
        lifeline, server = socket.socket(fileno=descriptors[0]), os.getpid()
        pid = os.fork()
        if pid == 0:
            lifeline.close()
            self._become_worker(server, descriptors[1:])
        for descriptor in descriptors[1:]:
            os.close(descriptor)
        # Its own group, so that whatever it starts dies with it.
        with contextlib.suppress(OSError):
            os.setpgid(pid, pid)
        self._lifelines[pid] = lifeline
        self._selector.register(lifeline, selectors.EVENT_READ, lambda: self._obey(pid))
        _tell(lifeline, pid)

    def _load_execution(self) -> None:
        """Put off until a job needs it: it takes as long as all the rest, and makes each fork slower."""
        self._can_execute = True
        importlib.import_module("testbench.engine.execute.program")
        importlib.import_module("testbench.values.views")
        for name, path in probe.runtime_libraries().items():
            if name.endswith("runner_utils"):
                with contextlib.suppress(OSError):
                    ctypes.CDLL(path)
        gc.freeze()

    def _become_worker(self, server: int, descriptors: list[int]) -> NoReturn:
        try:
            libc.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
            if os.getppid() == server:
                os.setpgid(0, 0)
                signal.set_wakeup_fd(-1)
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                for inherited in (self._control, self._wakeup, self._waker, *self._lifelines.values()):
                    inherited.close()
                worker.work(self._context, *descriptors)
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
        while self._lifelines and (ended := os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)):
            # Until it is reaped, its pid cannot belong to anyone else.
            _signal(ended.si_pid, signal.SIGKILL)
            status = os.waitpid(ended.si_pid, 0)[1]
            with self._lifelines.pop(ended.si_pid) as lifeline:
                _tell(lifeline, status)
                with contextlib.suppress(KeyError):
                    self._selector.unregister(lifeline)

    def _shut_down(self) -> NoReturn:
        for pid in self._lifelines:
            _signal(pid, signal.SIGKILL)
            os.waitpid(pid, 0)
        os._exit(0)


def _tell(lifeline: socket.socket, number: int) -> None:
    with contextlib.suppress(OSError):
        lifeline.send(NUMBER.pack(number))


def _signal(pid: int, number: int) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.killpg(pid, number)
