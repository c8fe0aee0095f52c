"""The transport for `isolate=False`: the job runs in the caller's process, with no limits."""

import contextlib
import sys
import threading
from collections.abc import Collection, Iterator
from typing import Any

from testbench.engine.job import Job
from testbench.engine.native import flush_output, libc
from testbench.errors import Halt
from testbench.isolation.protocol import Transcript
from testbench.model.messages import Load, Prepare, Reply, Request
from testbench.plumbing.streams import captured

# Descriptors belong to the whole process.
_capture_lock = threading.RLock()
# These give their reasons on descriptor 2. The others leave it alone, or an assertion's text would die
# with the process, unseen by whoever is debugging it.
_EXPLAINED_ON_STDERR = (Prepare, Load)


class Direct(Transcript):
    def __init__(self, *, capture_calls: bool) -> None:
        super().__init__()
        self._job = Job(self.journal, in_caller=True)
        self._capture_calls = capture_calls

    def request(self, request: Request[Reply]) -> Reply:
        stderr = self._captured(2) if isinstance(request, _EXPLAINED_ON_STDERR) else contextlib.nullcontext()
        with self._captured(1), stderr:
            return self._job.answer(request)

    def call(self, name: str, arguments: list[Any], in_place: Collection[int], frozen: list[int]) -> list[Any]:
        if self._capture_calls:
            with self._captured(1):
                return self._job.call(name, arguments, frozen)
        results = self._job.call(name, arguments, frozen)
        libc.fflush(None)
        return results

    @contextlib.contextmanager
    def _captured(self, descriptor: int) -> Iterator[None]:
        with _capture_lock:
            for stream in filter(None, (sys.stdout, sys.stderr)):
                stream.flush()
            libc.fflush(None)
            with captured(descriptor, self.printed[descriptor].append):
                try:
                    yield
                finally:
                    flush_output()

    def close(self) -> None:
        # A leak that shows only now was reported by the Unload request, if anyone asked.
        with contextlib.suppress(Halt):
            self._job.close()
