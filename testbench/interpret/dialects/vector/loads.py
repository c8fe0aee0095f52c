"""Loads and stores of whole vectors, of masked lanes, and of lanes at indices of their own."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from testbench.interpret.alignment import aligned_position, require_aligned
from testbench.interpret.data import UNINITIALISED, Data, element_of, filled
from testbench.interpret.dialects.vector import access
from testbench.interpret.elementwise import selected
from testbench.interpret.machine import Machine, Value
from testbench.interpret.memory import View, row_major
from testbench.interpret.program import Operation
from testbench.interpret.registry import declare, operation
from testbench.ir.types import VectorType
from testbench.values.types import Array

declare("vector.maskedload", "vector.maskedstore", "vector.gather", "vector.scatter", steps=8)

_WITHOUT_MASK = ("vector.load", "vector.store")


def _places(machine: Machine, op: Operation, base: Value, indices: Sequence[Data], steps: Sequence[Array]) -> Array:
    """The places of the lanes that lie `steps` after the indices. There is an array for each of the last dimensions."""
    starts, count = machine.indices(indices), len(steps[0])
    if count == 0:
        return np.empty(0, np.int64)
    machine.charge(count, steps=access.STEPS_TO_FIND_PLACES)
    base_type = op.operand_types[1 if op.name == "vector.store" else 0]
    extra = max(len(steps) - len(starts), 0)
    if isinstance(base_type.element, VectorType) or any(step.any() for step in steps[:extra]):
        raise op.lacking(f"of this vector type on {base_type}")
    coordinates: list[Any] = list(starts)
    for dimension, step in enumerate(steps[extra:], len(starts) - len(steps) + extra):
        coordinates[dimension] = starts[dimension] + step
    places = access.places_in(base, coordinates, count)
    if fault := access.outside(coordinates, base.shape):
        # Lowerings only add up an address, and MLIR's own passes rely on that to run on into the next row. What a
        # load or a store without a mask does beyond the last row is left to the target.
        own_places = base.places() if isinstance(base, View) else np.arange(base.array.size)
        is_open = op.name in _WITHOUT_MASK or np.isin(places, own_places).all()
        (machine.require_if_strict if is_open else machine.require)(False, fault.kind, fault.message, fault.misfits)
    if op.has("alignment") and isinstance(base, View):
        first = places if op.name in ("vector.gather", "vector.scatter") else access.places_in(base, starts, 1)
        require_aligned(machine, op, base.buffer, first)
    return places


def _block(machine: Machine, op: Operation, view: View, indices: Sequence[Data], lanes: Array) -> Array:
    """The places of the true lanes of a vector that lies along the last dimensions of a view."""
    if op.name in ("vector.expandload", "vector.compressstore"):
        # The elements of each row lie together at its start.
        lanes = np.arange(lanes.shape[-1]) < np.count_nonzero(lanes, axis=-1, keepdims=True)
    if view.strides and view.strides[-1] != 1 and lanes.shape and lanes.shape[-1] > 1 and view.shape[-1] > 1:
        message = f"{op.name} is used on elements that are not next to each other"
        machine.require_if_strict(False, "invalid-operand", message, [(view.strides[-1], 1)])
    return _places(machine, op, view, indices, np.nonzero(np.atleast_1d(lanes)))


@operation("vector.load")
def load(machine: Machine, op: Operation, view: View, *indices: Data) -> Data:
    if isinstance(view.buffer.element, VectorType):
        return view.load(aligned_position(machine, op, view, indices))
    lanes = np.ones(machine.shape_of(op.type), bool)
    places = _block(machine, op, view, indices, lanes)
    exists = (places >= 0) & (places < len(view.buffer.array))
    others = filled(op.type.element, lanes.shape, UNINITIALISED)
    return access.read(view, len(indices), places[exists], exists.reshape(lanes.shape), others)


@operation("vector.store")
def store(machine: Machine, op: Operation, vector: Data, view: View, *indices: Data) -> None:
    if isinstance(view.buffer.element, VectorType):
        view.store(aligned_position(machine, op, view, indices), vector)
        return
    lanes = np.ones(vector.shape, bool)
    access.write(machine, view, len(indices), _block(machine, op, view, indices, lanes), lanes, vector)


@operation("vector.maskedload", "vector.expandload")
def masked_load(machine: Machine, op: Operation, view: View, *operands: Data) -> Data:
    *indices, mask, passthru = operands
    lanes = access.set_lanes(machine, mask)
    return access.read(view, len(indices), _block(machine, op, view, indices, lanes), lanes, passthru)


@operation("vector.maskedstore", "vector.compressstore")
def masked_store(machine: Machine, op: Operation, view: View, *operands: Data) -> None:
    *indices, mask, vector = operands
    lanes = access.set_lanes(machine, mask)
    access.write(machine, view, len(indices), _block(machine, op, view, indices, lanes), lanes, vector)


def _at_offsets(machine: Machine, op: Operation, base: Value, indices: Sequence[Data], offsets: Data) -> Array:
    return _places(machine, op, base, indices, [machine.concrete(offsets, "decides an address").astype(np.int64)])


@operation("vector.gather")
def gather(machine: Machine, op: Operation, base: Value, *operands: Data) -> Data:
    *indices, offsets, mask, passthru = operands
    if (outer_mask := access.mask_around(machine)) is not None:
        # Nothing says what a lane holds that `vector.mask` leaves out, unless that has a passthru value.
        mask = selected(machine, outer_mask, mask, outer_mask)
        passthru = passthru.poisoned(outer_mask.array == 0)
    lanes = access.set_lanes(machine, mask)
    # The offsets of the other lanes may be anything, even poison.
    return access.read(base, len(indices), _at_offsets(machine, op, base, indices, offsets[lanes]), lanes, passthru)


@operation("vector.scatter")
def scatter(machine: Machine, op: Operation, base: Value, *operands: Data) -> Data | None:
    *indices, offsets, mask, vector = operands
    lanes = access.set_lanes(machine, mask)
    places = _at_offsets(machine, op, base, indices, offsets[lanes])
    are_unique = len(np.unique(places)) == len(places)
    machine.require(are_unique, "invalid-operand", "two lanes of vector.scatter have the same index")
    return access.write(machine, base, len(indices), places, lanes, vector)


@operation("vector.type_cast")
def type_cast(machine: Machine, op: Operation, view: View) -> View:
    """See a memref as one of vectors, through a buffer that shares the source's cells and its owner."""
    # This checks that the buffer is alive and holds the whole view.
    array = view.numbers()
    inner = machine.shape_of(op.type.element) if isinstance(op.type.element, VectorType) else ()
    if element_of(op.type) != element_of(view.buffer.element) or not array.flags.c_contiguous:
        raise op.lacking(f"from {op.operand_types[0]}")
    used = slice(view.offset, view.offset + math.prod(view.shape))
    buffer = view.buffer.through(lambda whole: whole[used].reshape(-1, *inner), view.offset)
    buffer.element = op.type.element
    return View(buffer, 0, op.type.shape, row_major(op.type.shape))
