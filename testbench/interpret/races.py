"""Finding races between the iterations of parallel loops, which run one after another, from their accesses.

Each iteration has a time, and each element of memory keeps the time of a read, a write and an atomic update. An earlier
access could run beside the present one if its time lies between the start of a running loop and that of the loop's
present iteration. One time of each kind is enough, if such an access is never replaced by a later one.
"""

import bisect
import contextlib
import itertools
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from testbench.interpret.faults import Undefined
from testbench.values.types import Array

# It never goes back, so the times that an earlier loop left in memory need no clearing.
_clock = itertools.count(1)


class Access(IntEnum):
    READ = 0
    WRITE = 1
    ATOMIC = 2


_CONFLICTS = [[other for other in Access if other != one or one is Access.WRITE] for one in Access]
_VERBS = "reads", "writes", "atomically updates"


class Loops(NamedTuple):
    """The parallel loops that are running, from the outermost."""

    names: tuple[str, ...] = ()
    # For each, when it started, and when its present iteration did.
    starts: tuple[int, ...] = ()
    is_atomic: bool = False

    def note(self, access: Access, times: Sequence[Array], where: Any) -> None:
        """Check and record an access. `times` has an array for each kind of access."""
        access = Access.ATOMIC if self.is_atomic else access
        if type(where) is int and times[0].ndim == 1:
            for other in _CONFLICTS[access]:
                if (position := bisect.bisect(self.starts, times[other][where])) & 1:
                    raise self._race(position, access, other)
            if not bisect.bisect(self.starts, times[access][where]) & 1:
                times[access][where] = self.starts[-1]
            return
        for other in _CONFLICTS[access]:
            positions = np.searchsorted(self.starts, times[other][where], "right")
            if np.any(positions & 1):
                raise self._race(int(np.max(positions * (positions & 1))), access, other)
        old = times[access][where]
        times[access][where] = np.where(np.searchsorted(self.starts, old, "right") & 1, old, self.starts[-1])

    def _race(self, position: int, access: Access, other: Access) -> Undefined:
        what = f"{_VERBS[access]} an element that another one {_VERBS[other]}"
        return Undefined("data-race", f"an iteration of {self.names[position // 2]} {what}")


# Memory knows no machine, and each thread may be running a program of its own.
running: ContextVar[Loops | None] = ContextVar("running", default=None)


@contextlib.contextmanager
def _as_running(loops: Loops | None) -> Iterator[None]:
    token = running.set(loops)
    try:
        yield
    finally:
        running.reset(token)


@contextlib.contextmanager
def parallel_loop(name: str) -> Iterator[Callable[[], object]]:
    """Check the accesses of a loop. What this gives must be called at the start of each iteration."""
    outer, start = running.get() or Loops(), next(_clock)
    with _as_running(running.get()):
        yield lambda: running.set(Loops((*outer.names, name), (*outer.starts, start, next(_clock))))


def atomically() -> contextlib.AbstractContextManager[None]:
    loops = running.get()
    return _as_running(loops and loops._replace(is_atomic=True))


def unchecked() -> contextlib.AbstractContextManager[None]:
    """Leave out accesses that the interpreter makes for its own ends, or that it can only guess at."""
    return _as_running(None)
