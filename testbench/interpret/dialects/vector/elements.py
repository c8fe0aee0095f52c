"""Making vectors, printing them, and taking out or replacing their parts."""

from collections.abc import Sequence

import numpy as np

from testbench.interpret import printing
from testbench.interpret.data import POISON, Data, element_of, filled, index
from testbench.interpret.faults import listed, misfits_outside
from testbench.interpret.machine import Machine
from testbench.interpret.program import Operation
from testbench.interpret.registry import operation
from testbench.ir.types import VectorType

# A position of this number asks for poison.
POISON_POSITION = -1


@operation("vector.vscale", lanes=True)
def vscale(machine: Machine, op: Operation) -> Data:
    return index(machine.settings.vscale)


@operation("vector.step")
def step(machine: Machine, op: Operation) -> Data:
    return Data(np.arange(machine.shape_of(op.type)[0], dtype=np.int64))


@operation("vector.to_elements")
def to_elements(machine: Machine, op: Operation, vector: Data) -> list[Data]:
    return [vector[place] for place in np.ndindex(vector.shape)]


@operation("vector.print")
def print_(machine: Machine, op: Operation, value: Data | None = None) -> None:
    if op.has("stringLiteral"):
        machine.write(op.attribute("stringLiteral").value)
        return
    text = ""
    if value is not None:
        (type_,) = op.operand_types
        as_text = printing.vector_text if isinstance(type_, VectorType) else printing.number_text
        text = as_text(printing.for_printing(machine, value), element_of(type_))
    (punctuation,) = op.keywords("punctuation") or ("newline",)
    machine.write(text + printing.PUNCTUATION.get(punctuation, ""))


def _poison(machine: Machine, op: Operation) -> Data:
    return filled(element_of(op.type), machine.shape_of(op.type), POISON)


def _position(machine: Machine, op: Operation, dynamic: Sequence[Data], shape: Sequence[int]) -> tuple[int, ...] | None:
    """The position that an operation names, or None if its result is poison."""
    if any(not machine.decide(~value.is_unknown) for value in dynamic):
        return None
    ranges = [range(POISON_POSITION, size) for size in shape]
    position = (
        machine.mixed(op, "static_position", dynamic, ranges) if op.has("static_position") else machine.indices(dynamic)
    )
    if POISON_POSITION in position:
        return None
    if misfits := misfits_outside(position, shape):
        # The result is called undefined, which may mean poison or undefined behaviour.
        message = f"the position {listed(position)} is outside a vector of shape {listed(shape)}"
        machine.require_if_strict(False, "out-of-bounds", message, misfits)
        return None
    return tuple(position)


@operation("vector.extract", "vector.extractelement")
def extract(machine: Machine, op: Operation, vector: Data, *dynamic: Data) -> Data:
    position = _position(machine, op, dynamic, vector.shape)
    # The type of the result may be a vector of one element where a scalar is meant.
    return _poison(machine, op) if position is None else vector[position].reshaped(machine.shape_of(op.type))


@operation("vector.insert", "vector.insertelement")
def insert(machine: Machine, op: Operation, part: Data, vector: Data, *dynamic: Data) -> Data:
    position = _position(machine, op, dynamic, vector.shape)
    if position is None:
        return _poison(machine, op)
    machine.checked_shape(vector.shape)
    return vector.with_part(position, part.reshaped(vector.shape[len(position) :]))


def _window(op: Operation, sizes: Sequence[int]) -> tuple[slice, ...]:
    return tuple(slice(offset, offset + size) for offset, size in zip(op.integers("offsets"), sizes, strict=False))


@operation("vector.extract_strided_slice")
def extract_strided_slice(machine: Machine, op: Operation, vector: Data) -> Data:
    # The attribute `sizes` leaves out the factor of a scalable dimension, so the sizes come from the result's type.
    return vector[_window(op, machine.shape_of(op.type))]


@operation("vector.insert_strided_slice")
def insert_strided_slice(machine: Machine, op: Operation, part: Data, vector: Data) -> Data:
    rank = len(machine.checked_shape(vector.shape))
    return vector.with_part(_window(op, (1,) * (rank - len(part.shape)) + part.shape), part)


def _scalable_part(machine: Machine, op: Operation, part_type: VectorType, whole: Data) -> slice | None:
    """Where a part lies in a scalable vector, or None if it does not fit."""
    start = op.integer("pos") * (machine.settings.vscale if part_type.scalable[0] else 1)
    end = start + machine.shape_of(part_type)[0]
    does_fit = start >= 0 and end <= whole.shape[0]
    message = f"{op.name} reaches element {end - 1} of a vector of {whole.shape[0]}"
    machine.require_if_strict(does_fit, "out-of-bounds", message, [(end, whole.shape[0])])
    return slice(start, end) if does_fit else None


@operation("vector.scalable.extract")
def scalable_extract(machine: Machine, op: Operation, vector: Data) -> Data:
    where = _scalable_part(machine, op, op.type, vector)
    return _poison(machine, op) if where is None else vector[where]


@operation("vector.scalable.insert")
def scalable_insert(machine: Machine, op: Operation, part: Data, vector: Data) -> Data:
    where = _scalable_part(machine, op, op.operand_types[0], vector)
    return _poison(machine, op) if where is None else vector.with_part(where, part)
