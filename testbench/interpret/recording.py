"""A run that keeps the first value of each operation, so that a reducer can put a constant in its place."""

import math
from typing import Any

import numpy as np

from testbench.interpret.data import Data, element_of, format_of
from testbench.interpret.machine import Machine, Settings, Value
from testbench.interpret.program import Operation, Program
from testbench.ir.types import FloatType, IndexType, IntegerType, TensorType, Type, VectorType

# A larger constant would not make a test easier to read, unless all its elements are the same.
_MOST_ELEMENTS = 32


class RecordingMachine(Machine):
    def __init__(self, program: Program, settings: Settings) -> None:
        super().__init__(program, settings)
        self._first: dict[Operation, list[Value]] = {}

    def execute(self, op: Operation) -> None:
        super().execute(op)
        if op not in self._first:
            self._first[op] = [self.values[name] for name in op.results]

    def seen_values(self) -> dict[int, list[str]]:
        """By an operation's position in the module, the attribute of a constant for each of its results."""
        seen = {}
        for position, op in enumerate(self.program.root.walk()):
            attributes = list(map(_attribute, self._first.get(op, ()), op.result_types))
            if attributes and None not in attributes:
                seen[position] = list(map(str, attributes))
        return seen


def _attribute(value: Value, type_: Type) -> str | None:
    """The value as `arith.constant` takes it, or None if it has no such form."""
    element = element_of(type_)
    is_number = isinstance(element, FloatType | IndexType | IntegerType) and not element.signedness
    if not isinstance(value, Data) or not value.is_exact or not is_number:
        return None
    array = np.asarray(value.array)
    if type_ is element:
        # In the body of a structured operation, a scalar has a lane for each element.
        return f"{_literal(array.item(), element)} : {type_}" if array.shape == () else None
    is_plain = isinstance(type_, VectorType) or (isinstance(type_, TensorType) and type_.encoding is None)
    if not is_plain or getattr(type_, "shape", None) != array.shape or not array.size:
        return None
    if array.size > _MOST_ELEMENTS:
        return f"dense<{_literal(array.item(0), element)}> : {type_}" if np.all(array == array.item(0)) else None
    return f"dense<{_literal(array.tolist(), element)}> : {type_}"


def _literal(numbers: Any, element: Type) -> str:
    if isinstance(numbers, list):
        literals = [_literal(number, element) for number in numbers]
        return f"[{', '.join(literals)}]"
    if not isinstance(element, FloatType):
        return str(numbers % 2 if element == IntegerType(1) else numbers)
    if math.isfinite(numbers):
        return np.format_float_scientific(np.float64(numbers), trim="0")
    return f"0x{int(format_of(element).to_bits(numbers)):X}"
