"""Passing the processes that lit starts through a function of ours, and noticing any that it starts another way."""

import contextlib
import functools
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from types import SimpleNamespace
from typing import Any

from lit import TestRunner

_STARTS_A_PROCESS = frozenset({"subprocess.Popen", "os.posix_spawn", "os.system", "os.fork", "os.forkpty"})
# While lit's own code runs a test in this thread: the list for the processes that it starts without us.
_strays: ContextVar[list[str] | None] = ContextVar("strays", default=None)


@contextlib.contextmanager
def hooked(start: Callable[..., Any]) -> Iterator[list[str]]:
    """Make lit call `start` in place of `subprocess.Popen`. The list gets each process that went past it."""

    def popen(*arguments: Any, **options: Any) -> Any:
        with _noting_strays_in(None):
            return start(*arguments, **options)

    _watch_process_starts()
    strays: list[str] = []
    # Pipes, redirections, `env` and `not` all stay lit's, which has no other place to hook in.
    TestRunner.subprocess = SimpleNamespace(**vars(subprocess) | {"Popen": popen})
    try:
        with _noting_strays_in(strays):
            yield strays
    finally:
        TestRunner.subprocess = subprocess


@contextlib.contextmanager
def _noting_strays_in(strays: list[str] | None) -> Iterator[None]:
    token = _strays.set(strays)
    try:
        yield
    finally:
        _strays.reset(token)


@functools.cache
def _watch_process_starts() -> None:
    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if event in _STARTS_A_PROCESS and (strays := _strays.get()) is not None:
            strays.append(str(arguments[0] or arguments[1]) if arguments else "a fork")

    sys.addaudithook(note)
