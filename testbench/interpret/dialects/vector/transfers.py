"""`vector.transfer_read` and `vector.transfer_write`.

Both work on the slice, which has the vector's dimensions in the order of the memref's or tensor's, and none that is
broadcast. A mask has the shape of that slice.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from testbench.interpret.data import Data, element_of, moved, splat
from testbench.interpret.dialects.vector import access
from testbench.interpret.faults import listed
from testbench.interpret.machine import Machine, Value
from testbench.interpret.memory import View
from testbench.interpret.program import Operation
from testbench.interpret.registry import operation
from testbench.ir.affine import Dimension
from testbench.ir.types import VectorType
from testbench.values.types import Array

# By default, `convert-vector-to-llvm` takes it that the indices from which it makes a mask fit in 32 bits.
LARGEST_INDEX = 2**31 - 1


def _axes(op: Operation) -> dict[int, int]:
    """For each dimension of the source that the slice has, in order, the axis of the vector that runs along it."""
    if op.memo is None:
        results = enumerate(op.affine_map("permutation_map").results)
        op.memo = dict(sorted((result.position, axis) for axis, result in results if isinstance(result, Dimension)))
    return op.memo  # type: ignore[no-any-return]


def in_vector_order(op: Operation, value: Data) -> Data:
    """Permute a slice or a mask into the order of the vector, with an axis of length 1 where that is broadcast."""
    axes = list(_axes(op).values())
    every_axis = list(range(len(op.affine_map("permutation_map").results)))
    if axes == every_axis:
        return value
    broadcast = tuple(axis for axis in every_axis if axis not in axes)
    permuted = value.transposed([*np.argsort(axes), *range(len(axes), len(value.shape))])
    return moved(lambda array: np.expand_dims(array, broadcast), permuted)


def _require_same_elements(op: Operation, base_type: Any, vector_type: VectorType) -> None:
    inner = base_type.element.shape if isinstance(base_type.element, VectorType) else ()
    rank = len(op.affine_map("permutation_map").results)
    if element_of(base_type) != vector_type.element or vector_type.shape[rank:] != inner:
        raise op.lacking(f"between {base_type} and {vector_type}")


def _whole_slice(op: Operation, base: Value, starts: Sequence[int], shape: Sequence[int]) -> Any:
    """The slice as a view, or as what selects it from a tensor. It is None unless it lies wholly inside the source.

    Most transfers have no mask and need no padding, and this is much faster than finding a place for each lane.
    """
    sizes = {dimension: shape[axis] for dimension, axis in _axes(op).items()}
    for dimension, start in enumerate(starts):
        if not 0 <= start <= base.shape[dimension] - sizes.get(dimension, 1):
            return None
    if isinstance(base, View):
        offset = base.offset + sum(start * stride for start, stride in zip(starts, base.strides, strict=True))
        return View(base.buffer, offset, tuple(sizes.values()), tuple(base.strides[dimension] for dimension in sizes))
    return (*(slice(at, at + sizes[n]) if n in sizes else at for n, at in enumerate(starts)), ...)


def _accessed(
    machine: Machine, op: Operation, base: Value, starts: Sequence[int], masks: Sequence[Data], shape: Sequence[int]
) -> tuple[Array, Array]:
    """The places that a vector of this shape is transferred from or to, and which lanes of the slice they are for."""
    machine.charge(0, steps=access.STEPS_TO_FIND_PLACES)
    axes, in_bounds = _axes(op), op.integers("in_bounds")
    sizes = base.shape[: len(starts)]
    lanes = np.ones([shape[axis] for axis in axes.values()], bool)
    for mask in (*masks, access.mask_around(machine)):
        if mask is not None:
            lanes &= access.set_lanes(machine, mask).reshape(lanes.shape)
    coordinates: list[Any] = list(starts)
    steps = np.indices(lanes.shape, sparse=True)
    for number, (dimension, axis) in enumerate(axes.items()):
        along = starts[dimension] + steps[number]
        coordinates[dimension] = np.broadcast_to(along, lanes.shape)
        if not (in_bounds and in_bounds[axis]):
            # A transfer may run out of bounds "as the index increases", and lowerings test only that end.
            start, message = starts[dimension], f"{op.name} starts at the negative index {listed(starts)}"
            machine.require_if_strict(start >= 0, "out-of-bounds", message, [(start, 0)])
            message = f"{op.name} ends at an index that needs more than 32 bits"
            machine.require_if_strict(start + shape[axis] <= LARGEST_INDEX, "overflow", message)
            lanes &= (along >= 0) & (along < sizes[dimension])
    count = int(np.count_nonzero(lanes))
    if count == 0:
        # The other indices must be in bounds, but unrolling a masked transfer breaks that rule where it does no harm.
        fixed = [dimension for dimension in range(len(starts)) if dimension not in axes]
        if fault := access.outside([starts[one] for one in fixed], [sizes[one] for one in fixed]):
            machine.require_if_strict(False, fault.kind, fault.message, fault.misfits)
        return np.empty(0, np.int64), lanes
    coordinates = [along[lanes] if dimension in axes else along for dimension, along in enumerate(coordinates)]
    if fault := access.outside(coordinates, sizes):
        raise fault
    return access.places_in(base, coordinates, count), lanes


@operation("vector.transfer_read", steps=8)
def transfer_read(machine: Machine, op: Operation, *operands: Value) -> Data:
    (base,), indices, (padding,), masks = op.groups(operands)
    _require_same_elements(op, op.operand_types[0], op.type)
    starts, shape = machine.indices(indices), machine.shape_of(op.type)
    whole = None if masks or access.mask_around(machine) else _whole_slice(op, base, starts, shape)
    if whole is None:
        places, lanes = _accessed(machine, op, base, starts, masks, shape)
        found = access.read(base, len(starts), places, lanes, splat(padding, lanes.shape + padding.shape))
    else:
        found = whole.read() if isinstance(whole, View) else base[whole]
    vector = in_vector_order(op, found)
    return vector if vector.shape == shape else splat(vector, shape)


@operation("vector.transfer_write", steps=8)
def transfer_write(machine: Machine, op: Operation, *operands: Value) -> Data | None:
    (vector,), (base,), indices, masks = op.groups(operands)
    _require_same_elements(op, op.operand_types[1], op.operand_types[0])
    starts, axes = machine.indices(indices), _axes(op).values()
    in_source_order = vector.transposed((*axes, *range(len(axes), len(vector.shape))))
    whole = None if masks or access.mask_around(machine) else _whole_slice(op, base, starts, vector.shape)
    if whole is None:
        places, lanes = _accessed(machine, op, base, starts, masks, vector.shape)
        return access.write(machine, base, len(starts), places, lanes, in_source_order)
    machine.checked_shape(vector.shape)
    if isinstance(whole, View):
        whole.write(in_source_order)
        return None
    machine.charge(base.array.size)
    return base.with_part(whole, in_source_order)  # type: ignore[no-any-return]
