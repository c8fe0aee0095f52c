"""The arithmetic of shapes that tensors and memrefs share: slices, and the joining and splitting of dimensions."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from testbench.interpret.faults import listed, misfits_outside, require_equal, require_sizes
from testbench.interpret.machine import Machine, Value
from testbench.interpret.program import Operation
from testbench.ir.types import Extents


class Slice(NamedTuple):
    offsets: list[int]
    sizes: list[int]
    strides: list[int]

    @property
    def selection(self) -> tuple[Any, ...]:
        """What selects these elements from an array."""
        return (*map(_python_slice, self.offsets, self.sizes, self.strides), ...)


def _python_slice(offset: int, size: int, stride: int) -> slice:
    if size <= 1:
        return slice(offset, offset + size)
    end = offset + size * stride
    return slice(offset, end if end >= 0 else None, stride)


def written_slice(
    machine: Machine, op: Operation, dynamic: Sequence[Sequence[Value]], shape: Sequence[int] = ()
) -> Slice:
    """With `shape`, any offset or size that is outside it may stand for any other."""
    inside = [range(extent + 1) for extent in shape]
    parts = zip(("offsets", "sizes", "strides"), dynamic, (inside, inside, ()), strict=True)
    return Slice(*(machine.mixed(op, f"static_{name}", values, ranges) for name, values, ranges in parts))


def slice_of(machine: Machine, op: Operation, dynamic: Sequence[Sequence[Value]], shape: Sequence[int]) -> Slice:
    """Read an operation's offsets, sizes and strides, and require that they stay inside the shape."""
    part = written_slice(machine, op, dynamic, shape)
    require_sizes(part.sizes)
    described = f"the slice at {listed(part.offsets)} of sizes {listed(part.sizes)} and strides {listed(part.strides)}"
    repeats = any(stride == 0 and size > 1 for size, stride in zip(part.sizes, part.strides, strict=True))
    machine.require(not repeats, "invalid-operand", f"{described} repeats an element", [(0, 1)])
    misfits = []
    for offset, size, stride, extent in zip(*part, shape, strict=True):
        if stride <= 0:
            message = f"{described} has a stride that is not positive"
            machine.require_if_strict(False, "invalid-operand", message, [(stride, 1)])
        # An empty slice may start just past the end.
        ends = (offset, offset + (size - 1) * stride)
        misfits += misfits_outside(ends, (extent, extent) if size else (extent + 1,))
    if not misfits:
        return part
    require = machine.require_if_strict if 0 in part.sizes else machine.require
    require(False, "out-of-bounds", f"{described} is outside the shape {listed(shape)}", misfits)
    return part._replace(offsets=[0] * len(shape))


def kept_dimensions(op: Operation, reduced_shape: Extents) -> list[int]:
    """Which dimensions of a slice remain in a type that may have dropped some whose size is statically 1."""
    kept: list[int] = []
    for axis, size in enumerate(op.integers("static_sizes")):
        if len(kept) < len(reduced_shape) and (size != 1 or reduced_shape[len(kept)] == 1):
            kept.append(axis)
    if len(kept) < len(reduced_shape):
        # A static 1 has become a dynamic size, which only a type of the full rank allows.
        return list(range(len(reduced_shape)))
    return kept


def reassociation(op: Operation) -> list[list[int]]:
    """For each dimension of the collapsed shape, those of the expanded shape that it stands for."""
    return [[int(axis) for axis in group.items] for group in op.attribute("reassociation").items]


def collapsed_shape(op: Operation, shape: Sequence[int]) -> tuple[int, ...]:
    return tuple(math.prod(shape[axis] for axis in group) for group in reassociation(op))


def expanded_shape(machine: Machine, op: Operation, shape: Sequence[int], dynamic: Sequence[Value]) -> tuple[int, ...]:
    expanded = machine.mixed(op, "static_output_shape", dynamic)
    require_sizes(expanded)
    what = f"{op.name} to {listed(expanded)} changes the number of elements"
    require_equal("size-mismatch", what, collapsed_shape(op, expanded), shape)
    require_equal("size-mismatch", f"the output shape of {op.name} is not its type's", expanded, op.type.shape)
    return tuple(expanded)
