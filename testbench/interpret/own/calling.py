"""Executing an operation with a user's function."""

import contextlib
import io
from collections.abc import Sequence
from typing import Any

import numpy as np

from testbench.errors import Halt, unsupported
from testbench.interpret import races
from testbench.interpret.data import Data
from testbench.interpret.liberties import Liberty
from testbench.interpret.machine import Machine, Value
from testbench.interpret.memory import View, contents_of, holding
from testbench.interpret.own import estimating
from testbench.interpret.own.converting import holds_numbers, plain_attribute, plain_type, to_plain
from testbench.interpret.own.function import OwnFunction
from testbench.interpret.own.regions import CallWithRegions, Symbol
from testbench.interpret.program import Operation
from testbench.interpret.registry import Trait
from testbench.interpret.rounding import distance_between
from testbench.interpret.sparse import has_sparse_tensors
from testbench.ir.attributes import SymbolReference
from testbench.ir.types import MemRefType, Type
from testbench.values.types import Array


def execute(function: OwnFunction, machine: Machine, op: Operation, *operands: Value) -> list[Value]:
    if op.written.successors or has_sparse_tensors(op):
        raise unsupported(f"semantics cannot describe {op.name}, which has a branch or a sparse tensor")
    if op.regions and not function.takes("regions"):
        raise function.mistake(op.name, "needs the keyword-only parameter `regions`")
    keywords = _keyword_values(function, machine, op)
    if function.takes("regions") or any(isinstance(one, Symbol) for one in keywords.values()):
        results = CallWithRegions(function, machine, op).results(operands, keywords)
    else:
        results = _Call(function, keywords, machine, op, operands).results()
    return list(operands) if op.is_last and not op.results else results


def _keyword_values(function: OwnFunction, machine: Machine, op: Operation) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for name in (entry.partition(" = ")[0] for entry in (*op.written.properties, *op.written.attributes)):
        if function.takes_every_attribute or function.takes(name):
            value = plain_attribute(op.attribute(name), machine.program.resources)
            values[name] = Symbol(value) if _names_a_function(op, name) else value
    typed = {
        "operand_types": (op.operand_types, op.written.operands),
        "result_types": (op.result_types, op.written.results),
    }
    for name in filter(function.takes, typed):
        values[name] = [plain_type(type_, value.type) for type_, value in zip(*typed[name], strict=True)]
    return values


def _names_a_function(op: Operation, attribute: str) -> bool:
    with contextlib.suppress(Halt):
        reference = op.attribute(attribute)
        return isinstance(reference, SymbolReference) and Trait.FUNCTION in op.resolve(reference).traits
    return False


class _Call:
    """Executes an operation once. Its *outputs* are its numeric results, and then its memref operands' contents."""

    def __init__(
        self,
        function: OwnFunction,
        keywords: dict[str, Any],
        machine: Machine,
        op: Operation,
        operands: Sequence[Value],
    ) -> None:
        self._function, self._keywords = function, keywords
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
        function, op = self._function, self._op
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            results = function.one_for_each_result(op, function.call(op, arguments, self._keywords))
        plain = [one for one, type_ in zip(results, op.result_types, strict=True) if holds_numbers(type_)]
        given = zip([*plain, *(arguments[n] for n in self._memrefs)], self._output_types, strict=True)
        return results, [function.held(op, one, type_) for one, type_ in given], printed.getvalue()
