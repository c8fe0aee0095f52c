"""For a `--semantics` file, which gives the interpreter the semantics of a dialect's operations in NumPy.

docs/own-compiler.md says what such a function takes and returns.
"""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, TypeVar

from testbench.errors import Error, UsageError

__all__ = ["Undefined", "operation"]

_Function = TypeVar("_Function", bound=Callable[..., Any])
# While the interpreter loads a file, this has the functions that it has registered so far.
_registered: ContextVar[dict[str, Callable[..., Any]] | None] = ContextVar("registered", default=None)


class Undefined(Error):
    """Raise this for operands on which the operation is not defined. No pass is then blamed for that input."""


def operation(name: str) -> Callable[[_Function], _Function]:
    """Register a function as the semantics of the operation of this name, such as "toy.add"."""
    if not isinstance(name, str) or "." not in name:
        raise UsageError(f'operation takes a name with its dialect, as in @operation("toy.add"), not {name!r}')

    def register(function: _Function) -> _Function:
        registered = _registered.get()
        if registered is not None and registered.setdefault(name, function) is not function:
            raise UsageError(f"{name} is given two meanings")
        return function

    return register
