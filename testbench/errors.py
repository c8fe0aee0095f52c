"""How a job can end, and every exception that the package raises."""

from __future__ import annotations

import difflib
import itertools
import os
from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from testbench.model.outcome import Outcome

# How the message begins when a pipeline has left operations that cannot be compiled.
NOT_LOWERED = "the IR is not lowered to LLVM, so it cannot run"


class Status(StrEnum):
    """How a job ended. docs/running.md explains each."""

    OK = "ok"
    REJECTED = "rejected"
    CRASH = "crash"
    TIMEOUT = "timeout"
    RESOURCE_LIMIT = "resource-limit"
    MISMATCH = "mismatch"
    MEMORY_ERROR = "memory-error"
    UNDEFINED = "undefined"
    INTERNAL_ERROR = "internal-error"
    UNSUPPORTED = "unsupported"

    @property
    def is_fault(self) -> bool:
        """Whether the compiler or the compiled code did something that it must never do.

        Undefined behaviour does not count, because the source itself may have it.
        """
        return self not in (Status.OK, Status.REJECTED, Status.UNDEFINED, Status.INTERNAL_ERROR, Status.UNSUPPORTED)


EXIT_CODES = dict.fromkeys(Status, 1) | {Status.OK: 0, Status.INTERNAL_ERROR: 3, Status.UNSUPPORTED: 4}


class Error(Exception):
    """The root of everything that testbench raises."""


class UsageError(Error):
    """The caller's mistake: no such file, pass, option or entry, or a bad argument."""

    def _render_traceback_(self) -> list[str]:
        """What a notebook shows in place of a traceback through our code: the caller's line, and the message."""
        import traceback

        ours, frames = str(Path(__file__).parent) + os.sep, traceback.extract_tb(self.__traceback__)
        callers = list(itertools.takewhile(lambda frame: not frame.filename.startswith(ours), frames))
        return [*(f"line {frame.lineno}: {frame.line}" for frame in callers[-1:]), f"UsageError: {self}"]


class Lacking(UsageError):
    """No such pass or option. Where a case is tried on toolchains that it was not written for, that is no mistake."""


class Misfit(UsageError):
    """A sparse encoding cannot hold an argument. In a sweep over encodings, that is no mistake."""


class NotLowered(UsageError):
    """The pipeline has left operations that cannot be compiled."""


class Failed(Error, AssertionError):
    """An `assert_*` did not hold, or a `jit` compile or call did not end `ok`."""

    def __init__(self, outcome: Outcome) -> None:
        super().__init__(outcome)
        self.outcome = outcome


class Halt(Exception):
    """Ends a job with a status other than `ok`. It becomes an Outcome, so users never see it."""

    def __init__(self, status: Status, message: str, *, stack: str = "") -> None:
        super().__init__(message)
        self.status = status
        self.message = message
        self.stack = stack

    def __reduce__(self) -> tuple[type[Halt], tuple[Status, str]]:
        return Halt, (self.status, self.message)


def as_halt(error: Exception) -> Halt:
    """How an exception ends a job. One that is no Halt, and no lack of memory, is a fault of ours."""
    import traceback

    if isinstance(error, MemoryError):
        return Halt(Status.RESOURCE_LIMIT, f"out of memory: {error}")
    if isinstance(error, Halt):
        return error
    return Halt(Status.INTERNAL_ERROR, "".join(traceback.format_exception(error)).strip())


def unsupported(reason: str) -> Halt:
    return Halt(Status.UNSUPPORTED, reason)


def malformed(reason: str) -> Halt:
    """For a result that breaks the rules of its own type, which is a wrong result whatever was expected."""
    return Halt(Status.MISMATCH, f"the compiled code returned a malformed value: {reason}")


def suggestion(name: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest known one, if any is near."""
    nearest = difflib.get_close_matches(name, list(known), n=1)
    return f"; did you mean '{nearest[0]}'?" if nearest else ""
