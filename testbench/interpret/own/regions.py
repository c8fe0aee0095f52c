"""Executing an operation whose function runs regions or calls functions.

Those can have effects, so it is called only once, and what it does with inexact values cannot be estimated. A value
that it passes on as it is keeps its marks.
"""

import contextlib
import functools
import io
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np

from testbench.interpret.data import ANYTHING, EITHER_ZERO, Data, format_of
from testbench.interpret.dialects.func import call_function
from testbench.interpret.faults import Undecided, Undefined
from testbench.interpret.liberties import Liberty
from testbench.interpret.machine import Machine, Value
from testbench.interpret.memory import View, contents_of, holding
from testbench.interpret.own.converting import holds_numbers, to_plain
from testbench.interpret.own.function import OurError, OwnFunction
from testbench.interpret.program import Operation, Region
from testbench.interpret.rounding import LIBRARY_ULPS, distance_between
from testbench.ir.types import MemRefType, Type


class Symbol(str):
    """The name of a function, which can also be called."""

    run: Callable[..., tuple[Any, ...]]

    def __call__(self, *arguments: Any) -> tuple[Any, ...]:
        return self.run(*arguments)


class _Unknown:
    """A value with poison or uninitialised elements. It can be passed on, and any other use of it is undefined."""

    def __init__(self, value: Value) -> None:
        self.value, self.shape = value, value.shape

    def _use(self, *_: object, **__: object) -> NoReturn:
        raise OurError(Undefined("poison", "a poison or uninitialised value is used"))

    __array__ = __bool__ = __index__ = __int__ = __float__ = __iter__ = __getitem__ = __setitem__ = _use
    __add__ = __sub__ = __mul__ = __truediv__ = __neg__ = __lt__ = __le__ = __gt__ = __ge__ = __eq__ = __ne__ = _use
    __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __floordiv__ = __mod__ = __and__ = __or__ = __getattr__ = _use


class CallWithRegions:
    def __init__(self, function: OwnFunction, machine: Machine, op: Operation) -> None:
        self._function, self._machine, self._op = function, machine, op
        # By its identity, each array that the function was given, with a copy and the value that it stands for.
        self._given: dict[int, tuple[Any, Any, Value]] = {}
        self._buffers: list[tuple[Any, View, Type]] = []
        # The largest error bound among the values that it has seen.
        self._error = 0.0
        self._printed = io.StringIO()

    def results(self, operands: Sequence[Value], keywords: dict[str, Any]) -> list[Value]:
        op = self._op
        for symbol in (one for one in keywords.values() if isinstance(one, Symbol)):
            callee = op.resolve(op.attribute(next(name for name, one in keywords.items() if one is symbol)))
            signature = callee.function_type
            call = functools.partial(call_function, self._machine, callee)
            symbol.run = functools.partial(self._run, f"@{symbol}", call, signature.inputs, signature.results)
        if self._function.takes("regions"):
            keywords["regions"] = [self._callable(number, region) for number, region in enumerate(op.regions)]
        with contextlib.redirect_stdout(self._printed):
            returned = self._function.call(op, list(map(self._plain, operands, op.operand_types)), keywords)
        self._flush()
        results = self._function.one_for_each_result(op, returned)
        return [self._value(one, type_, is_result=True) for one, type_ in zip(results, op.result_types, strict=True)]

    def _callable(self, number: int, region: Region) -> Callable[..., tuple[Any, ...]]:
        if not (region and region[0].operations):
            return lambda *_: ()
        last = next((block.terminator for block in region if not block.terminator.written.successors), None)
        yielded = (last.result_types or last.operand_types) if last else []
        run = functools.partial(self._machine.run_region, region)
        return functools.partial(self._run, f"region {number}", run, region[0].argument_types, yielded)

    def _run(
        self, what: str, run: Callable[[list[Value]], Any], takes: Sequence[Type], gives: Sequence[Type], *given: Any
    ) -> tuple[Any, ...]:
        if len(given) != len(takes):
            raise TypeError(f"{what} takes {len(takes)} argument(s), and is given {len(given)}")
        try:
            self._flush()
            results = run(list(map(self._value, given, takes)))
            for array, view, type_ in self._buffers:
                if not view.buffer.owner.freed_by:
                    array[...] = to_plain(view.read().array, type_)
                    self._given[id(array)] = array, array.copy(), view
            return tuple(map(self._plain, results if isinstance(results, list) else [results], gives))
        except Exception as error:
            raise OurError(error) from None

    def _flush(self) -> None:
        """Pass on what the function has printed, and what it has written to memrefs."""
        self._machine.write(self._printed.getvalue())
        self._printed.seek(self._printed.truncate(0))
        for array, view, type_ in self._buffers:
            if not self._is_as_given(array):
                view.write(self._computed(array, type_, is_result=True))

    def _plain(self, value: Value, type_: Type) -> Any:
        if not holds_numbers(type_):
            return value
        data = contents_of(value)
        if np.any(data.is_unknown):
            return _Unknown(value)
        self._error = max(self._error, float(np.max(data.error_bounds, initial=0.0)))
        if self._error == ANYTHING:
            raise Undecided
        array = to_plain(data.array, type_)
        self._given[id(array)] = array, array.copy(), value
        self._buffers += [(array, value, type_)] if isinstance(value, View) else []
        return array

    def _is_as_given(self, array: Any) -> bool:
        return id(array) in self._given and not np.any(distance_between(*self._given[id(array)][:2]))

    def _value(self, plain: Any, type_: Type, *, is_result: bool = False) -> Value:
        if not holds_numbers(type_):
            return plain
        if isinstance(plain, _Unknown):
            return plain.value
        value = self._computed(plain, type_, is_result=is_result)
        original = self._given[id(plain)][2] if id(plain) in self._given else None
        if isinstance(type_, MemRefType):
            return original if isinstance(original, View) else holding(value, type_, "heap", self._op)
        is_passed_on = isinstance(original, Data) and self._is_as_given(plain)
        return original if is_passed_on and not np.any(distance_between(original.array, value.array)) else value  # type: ignore[union-attr]

    def _computed(self, plain: Any, type_: Type, *, is_result: bool) -> Data:
        value = Data(self._function.held(self._op, plain, type_))
        self._machine.checked_shape(value.shape)
        if not self._machine.settings.tracks_rounding:
            return value
        self._machine.liberties |= Liberty.FORMULAS
        if self._error > EITHER_ZERO:
            return value.with_error(np.ones(value.shape, bool), ANYTHING)
        if is_result and value.array.dtype.kind in "fc":
            is_rounded = np.isfinite(value.array) & (value.array != 0)
            return value.with_error_added(np.where(is_rounded, LIBRARY_ULPS * format_of(type_).step_at(value.array), 0))
        return value
