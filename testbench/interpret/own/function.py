"""A function of a semantics file: what it takes, and what is said of a mistake in it."""

import inspect
import itertools
import traceback
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from testbench import semantics
from testbench.errors import Halt, unsupported
from testbench.interpret.faults import Undefined
from testbench.interpret.own.converting import shape_of, to_held
from testbench.interpret.program import Operation
from testbench.ir.types import Type
from testbench.values.types import Array, fits


class OurError(BaseException):
    """Carries an exception of ours through a user's function, past any `except Exception` in that."""

    def __init__(self, error: Exception) -> None:
        self.error = error


def line_in(file: str, error: BaseException) -> int | None:
    """The last line of this file on an exception's way."""
    if isinstance(error, SyntaxError) and error.filename == file:
        return error.lineno
    lines = [line for frame, line in traceback.walk_tb(error.__traceback__) if frame.f_code.co_filename == file]
    return lines[-1] if lines else None


def in_one_line(error: BaseException) -> str:
    words = error.msg if isinstance(error, SyntaxError) else " ".join(str(error).split())
    return f"{type(error).__name__}: {words}".removesuffix(": ")


class OwnFunction:
    def __init__(self, file: str, registered: semantics._Registered) -> None:
        self._file, (self._function, self._line) = file, registered
        try:
            parameters = list(inspect.signature(self._function).parameters.values())
        except ValueError:
            parameters = []
        # NumPy's own functions have keywords too, which are not meant for attributes.
        parameters = [] if isinstance(self._function, np.ufunc) else parameters
        self._keywords = [one.name for one in parameters if one.kind is one.KEYWORD_ONLY]
        self.takes_every_attribute = any(one.kind is one.VAR_KEYWORD for one in parameters)

    def takes(self, keyword: str) -> bool:
        return keyword in self._keywords

    def applied(self, subject: str, *arguments: Any) -> Any:
        """Call it for anything but an operation."""
        return self._called(subject, lambda: self._function(*arguments))

    def call(self, op: Operation, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
        try:
            return self._called(op.name, lambda: self._function(*arguments, **keywords), semantics.Undefined)
        except semantics.Undefined as fault:
            raise Undefined("invalid-operand", f"{op.name}: {fault}", _unequal_sizes(arguments)) from None

    def _called(self, subject: str, call: Callable[[], Any], *expected: type[Exception]) -> Any:
        try:
            return call()
        except OurError as ours:
            raise ours.error from None
        except expected:
            raise
        except (Exception, SystemExit) as error:
            raise self.mistake(subject, f"raises {in_one_line(error)}", line_in(self._file, error)) from None

    def one_for_each_result(self, op: Operation, returned: Any) -> Sequence[Any]:
        """A region gives a tuple even for one value, which the function may return as it is."""
        count = len(op.results)
        if count == 1 and not (op.regions and isinstance(returned, tuple) and len(returned) == 1):
            return [returned]
        if count and not (isinstance(returned, tuple | list) and len(returned) == count):
            raise self.mistake(op.name, f"must return a tuple of {count} results")
        return returned if count else []

    def held(self, op: Operation, plain: Any, type_: Type) -> Array:
        """What it gave for a value of this type, as the interpreter holds that."""
        try:
            array = to_held(plain, type_)
        except (TypeError, ValueError) as error:
            raise self.mistake(op.name, str(error)) from None
        if (shape := shape_of(type_)) is not None and not fits(array.shape, shape):
            raise self.mistake(op.name, f"gives the shape {array.shape} for a value of type {type_}")
        return array

    def mistake(self, subject: str, what: str, line: int | None = None) -> Halt:
        return unsupported(f"{self._file}:{line or self._line}: the function for {subject} {what}")


def _unequal_sizes(arguments: Sequence[Any]) -> list[tuple[int, int]]:
    """Pairs of sizes that may have had to be equal, for the search for a defined input to try."""
    shapes = [one.shape for one in arguments if isinstance(one, np.ndarray) and one.shape]
    pairs = (pair for neighbours in itertools.pairwise(shapes) for pair in zip(*neighbours, strict=False))
    return [(one, other) for one, other in pairs if one != other]
