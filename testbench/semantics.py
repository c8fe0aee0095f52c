"""For a `--semantics` file, which gives the interpreter the semantics of a dialect's operations and types in NumPy.

docs/own-compiler.md says what such a function takes and returns.
"""

import sys
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, NamedTuple, TypeVar

from testbench.errors import Error, UsageError

__all__ = ["Undefined", "operation", "represent"]

_Function = TypeVar("_Function", bound=Callable[..., Any])


class _Registered(NamedTuple):
    function: Callable[..., Any]
    line: int


# While the interpreter loads a file, this has the functions that it has registered so far. A type's name has its `!`.
_registered: ContextVar[dict[str, _Registered] | None] = ContextVar("registered", default=None)


class Undefined(Error):
    """Raise this for operands on which the operation is not defined. No pass is then blamed for that input."""


def operation(name: str) -> Callable[[_Function], _Function]:
    """Register a function as the semantics of the operation of this name, such as "toy.add"."""
    if not isinstance(name, str) or "." not in name or name.startswith("!"):
        raise UsageError(f'operation takes a name with its dialect, as in @operation("toy.add"), not {name!r}')
    return _registering(name, sys._getframe(1).f_lineno)


def represent(name: str) -> Callable[[_Function], _Function]:
    """Register a function that names the builtin type which holds a value of a type such as "!toy.fixed".

    It takes the text between the type's `<` and `>`, and returns a text such as "i32".
    """
    if not isinstance(name, str) or "." not in name or not name.startswith("!") or "<" in name:
        raise UsageError(f'represent takes a type without its parameters, as in @represent("!toy.fixed"), not {name!r}')
    return _registering(name, sys._getframe(1).f_lineno)


def _registering(name: str, line: int) -> Callable[[_Function], _Function]:
    def register(function: _Function) -> _Function:
        registered = _registered.get()
        if registered is not None and registered.setdefault(name, _Registered(function, line)).function is not function:
            raise UsageError(f"{name} is given two meanings")
        return function

    return register
