"""Executing an operation with a user's function."""

import contextlib
import functools
import inspect
import io
import itertools
import traceback
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from testbench import semantics
from testbench.errors import Halt, unsupported
from testbench.interpret import races
from testbench.interpret.data import Data
from testbench.interpret.faults import Undefined
from testbench.interpret.liberties import Liberty
from testbench.interpret.machine import Machine, Value
from testbench.interpret.memory import View, contents_of, holding
from testbench.interpret.own import estimating
from testbench.interpret.own.converting import holds_numbers, plain_attribute, result_type, shape_of, to_held, to_plain
from testbench.interpret.program import Operation
from testbench.interpret.rounding import distance_between
from testbench.interpret.sparse import has_sparse_tensors
from testbench.ir.types import MemRefType, Type
from testbench.values.types import Array, fits

_RESULT_TYPES = "result_types"


def format_raised(error: BaseException) -> str:
    """Format an exception from a user's code, without our frame that called it."""
    frames = error.__traceback__ and error.__traceback__.tb_next
    return "".join(traceback.format_exception(None, error, frames)[1 if frames else 0 :]).rstrip()


class OwnSemantics:
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        try:
            parameters = list(inspect.signature(function).parameters.values())
        except ValueError:
            parameters = []
        # NumPy's own functions have keywords too, which are not meant for attributes.
        is_numpys = isinstance(function, np.ufunc)
        self._keywords = [one.name for one in parameters if one.kind is one.KEYWORD_ONLY and not is_numpys]
        self._takes_every_attribute = any(one.kind is one.VAR_KEYWORD for one in parameters) and not is_numpys

    def __call__(self, machine: Machine, op: Operation, *operands: Value) -> list[Value]:
        if op.regions or op.written.successors or has_sparse_tensors(op):
            raise unsupported(f"semantics cannot describe {op.name}, which has a region, a branch or a sparse tensor")
        return _Call(
            functools.partial(self._function, **self._keyword_values(machine, op)), machine, op, operands
        ).results()

    def _keyword_values(self, machine: Machine, op: Operation) -> dict[str, Any]:
        entries = (entry.partition(" = ")[0] for entry in (*op.written.properties, *op.written.attributes))
        names = [name for name in entries if self._takes_every_attribute or name in self._keywords]
        values = {name: plain_attribute(op.attribute(name), machine.program.resources) for name in names}
        if _RESULT_TYPES in self._keywords:
            values[_RESULT_TYPES] = [result_type(type_) for type_ in op.result_types]
        return values


class _Call:
    """Executes an operation once. Its *outputs* are its numeric results, and then its memref operands' contents."""

    def __init__(self, function: Callable[..., Any], machine: Machine, op: Operation, operands: Sequence[Value]):
        self._function = function
        self._machine = machine
        self._op = op
        self._operands = operands
        self._numeric = [position for position, type_ in enumerate(op.operand_types) if holds_numbers(type_)]
        self._memrefs = [position for position in self._numeric if isinstance(operands[position], View)]
        # Nothing tells which elements the function reads, so only those that it changes can be seen to race.
        with races.unchecked():
            self._data = {n: contents_of(operands[n]) for n in self._numeric}
        self._output_types = [*filter(holds_numbers, op.result_types), *(op.operand_types[n] for n in self._memrefs)]

    def results(self) -> list[Value]:
        data = list(self._data.values())
        self._machine.charge(sum(one.array.size for one in data))
        returned, outputs, printed = self._run([one.array for one in data])
        if printed:
            for one in data:
                one.require_defined("is printed")
            self._machine.write(printed)

        def again(arrays: Sequence[Array]) -> list[Array]:
            return self._run(arrays)[1]

        marks = estimating.from_unknown_operands(again, data, outputs)
        if self._machine.settings.tracks_rounding:
            self._machine.liberties |= Liberty.FORMULAS
            types = [self._op.operand_types[position] for position in self._numeric]
            bounds = estimating.from_rounding(again, data, types, outputs, self._output_types)
            marks = [one._replace(error=bound) for one, bound in zip(marks, bounds, strict=True)]
        values = map(Data, outputs, marks)
        results = [
            self._result(next(values), type_) if holds_numbers(type_) else one
            for one, type_ in zip(returned, self._op.result_types, strict=True)
        ]
        for position, contents in zip(self._memrefs, values, strict=True):
            self._write_back(position, contents)
        return results

    def _result(self, value: Data, type_: Type) -> Value:
        shape = shape_of(type_)
        if shape is not None and not fits(value.shape, shape):
            raise self._mistake(f"it gives the shape {value.shape} for a result of type {type_}")
        self._machine.checked_shape(value.shape)
        return holding(value, type_, "heap", self._op) if isinstance(type_, MemRefType) else value

    def _write_back(self, position: int, contents: Data) -> None:
        """Store a memref's contents if they changed. One that was only read may be read-only, or overlap another."""
        before = self._data[position]
        is_same = np.array_equal(before.array, contents.array, equal_nan=before.array.dtype.kind in "fc")
        if not is_same or np.any(before.is_unknown != contents.is_unknown):
            view = self._operands[position]
            with races.unchecked():
                view.write(contents)
            is_changed = distance_between(before.array, contents.array) > 0
            places = view.places()[is_changed.reshape(*view.shape, -1).any(axis=-1)]
            view.buffer.cells.note(races.Access.WRITE, places)

    def _run(self, arrays: Sequence[Array]) -> tuple[Sequence[Any], list[Array], str]:
        """Call the function on these numbers. Give what it returned, its outputs, and what it printed."""
        arguments, types = list(self._operands), self._op.operand_types
        for position, array in zip(self._numeric, arrays, strict=True):
            arguments[position] = to_plain(array, types[position])
        try:
            with contextlib.redirect_stdout(io.StringIO()) as printed:
                returned = self._function(*arguments)
        except semantics.Undefined as fault:
            raise Undefined("invalid-operand", f"{self._op.name}: {fault}", self._unequal_sizes()) from None
        except (Exception, SystemExit) as error:
            raise self._mistake(f"it raises an exception\n{format_raised(error)}") from None
        results = self._one_for_each_result(returned)
        plain = [one for one, type_ in zip(results, self._op.result_types, strict=True) if holds_numbers(type_)]
        try:
            outputs = list(map(to_held, [*plain, *(arguments[n] for n in self._memrefs)], self._output_types))
        except (TypeError, ValueError) as error:
            raise self._mistake(str(error)) from None
        return results, outputs, printed.getvalue()

    def _one_for_each_result(self, returned: Any) -> Sequence[Any]:
        count = len(self._op.results)
        if count == 1:
            return [returned]
        if count and not (isinstance(returned, tuple | list) and len(returned) == count):
            raise self._mistake(f"it must return a tuple of {count} results")
        return returned if count else []

    def _unequal_sizes(self) -> list[tuple[int, int]]:
        """Pairs of sizes that may have had to be equal, for the search for a defined input to try."""
        shapes = [one.shape for one in self._data.values() if one.shape]
        pairs = (pair for neighbours in itertools.pairwise(shapes) for pair in zip(*neighbours, strict=False))
        return [(one, other) for one, other in pairs if one != other]

    def _mistake(self, what: str) -> Halt:
        types = ", ".join(map(str, self._op.operand_types))
        return unsupported(f"the semantics of {self._op.name} on ({types}) cannot be used: {what}")
