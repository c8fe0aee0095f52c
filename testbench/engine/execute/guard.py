"""Letting a Python callback stop the compiled code that called it.

An exception cannot do it: ctypes prints it, and the code runs on. So the code gets a thread of its own, and a
callback that fails parks that thread for good while the caller's goes on with the error.
"""

import ctypes
import queue
import threading
from collections.abc import Callable
from typing import Any, TypeVar

_Result = TypeVar("_Result")


class Guard:
    def __init__(self) -> None:
        self._endings: queue.SimpleQueue[tuple[Any, BaseException | None]] = queue.SimpleQueue()
        self._callbacks: list[Any] = []
        self.has_parked = False

    def callback(self, function: Callable[..., Any], parameters: int, *, has_result: bool) -> int:
        """Wrap `function` as a C function that takes and gives 64-bit words, and return its address."""

        def guarded(*arguments: Any) -> Any:
            try:
                return function(*arguments)
            except BaseException as error:
                self.has_parked = True
                self._endings.put((None, error))
                threading.Event().wait()

        word = ctypes.c_uint64
        self._callbacks.append(ctypes.CFUNCTYPE(word if has_result else None, *[word] * parameters)(guarded))
        return ctypes.cast(self._callbacks[-1], ctypes.c_void_p).value or 0

    def run(self, compiled: Callable[[], _Result]) -> _Result:
        """Run compiled code on a thread of its own. Returns its result, or raises what it or a callback raised."""
        # Each run has its own queue, so that a thread left over from the last run cannot answer for this one.
        endings = self._endings = queue.SimpleQueue()

        def work() -> None:
            try:
                endings.put((compiled(), None))
            except BaseException as error:
                endings.put((None, error))

        threading.Thread(target=work, daemon=True).start()
        result: _Result
        result, error = endings.get()
        if error:
            raise error
        return result
