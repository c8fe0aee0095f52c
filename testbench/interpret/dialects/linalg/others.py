"""The operations of `linalg` that have no region."""

import functools
from collections.abc import Sequence

import numpy as np

from testbench.interpret.data import Data, moved, splat
from testbench.interpret.dialects.arith.combining import apply
from testbench.interpret.faults import require_equal
from testbench.interpret.machine import Machine, Value
from testbench.interpret.memory import View, contents_of, delivered
from testbench.interpret.program import Operation
from testbench.interpret.registry import operation


def _require_apart(machine: Machine, op: Operation, source: Value, destination: Value) -> None:
    if isinstance(source, View) and isinstance(destination, View) and source.overlaps(destination):
        message = f"the output of {op.name} overlaps its input"
        machine.require(source.is_same_memory(destination), "invalid-operand", message)


@operation("linalg.softmax")
def softmax(machine: Machine, op: Operation, source: Value, destination: Value) -> list[Data]:
    require_equal("size-mismatch", "the operands of linalg.softmax differ in shape", source.shape, destination.shape)
    if 0 in machine.checked_shape(source.shape):
        return delivered(contents_of(source), destination)
    _require_apart(machine, op, source, destination)
    axis, element = op.integer("dimension"), op.operand_types[0].element
    rows = moved(lambda array: np.moveaxis(array, axis, 0), contents_of(source))

    def reduced(name: str, terms: Data) -> Data:
        machine.charge(0, steps=len(terms.array))
        combine = functools.partial(apply, machine, name, element)
        return functools.reduce(combine, (terms[number] for number in range(len(terms.array))))

    shifted = apply(machine, "arith.subf", element, rows, reduced("arith.maximumf", rows))
    powers = apply(machine, "math.exp", element, shifted)
    shares = apply(machine, "arith.divf", element, powers, reduced("arith.addf", powers))
    return delivered(moved(lambda array: np.moveaxis(array, 0, axis), shares), destination)


class _Tiling:
    """How `pack` lays a tensor of one shape out in tiles."""

    def __init__(self, machine: Machine, op: Operation, shape: Sequence[int], dynamic_tiles: Sequence[Data]) -> None:
        tiled = op.integers("inner_dims_pos")
        tiles = dict(zip(tiled, machine.mixed(op, "static_inner_tiles", dynamic_tiles), strict=True))
        misfits = [(tile, 1) for tile in tiles.values() if tile <= 0]
        machine.require(not misfits, "invalid-operand", f"a tile of {op.name} is not positive", misfits)
        sizes = [tiles.get(axis, 1) for axis in range(len(shape))]
        counts = [-(-extent // size) for extent, size in zip(shape, sizes, strict=True)]
        self.padded_shape = tuple(count * size for count, size in zip(counts, sizes, strict=True))
        # Each dimension is split in two, into the number of the tile and the place in it.
        self.split_shape = tuple(part for pair in zip(counts, sizes, strict=True) for part in pair)
        outer = op.integers("outer_dims_perm") or range(len(shape))
        untiled = [axis for axis in range(len(shape)) if axis not in tiles]
        self.order = [2 * axis for axis in outer] + [2 * axis + 1 for axis in (*tiled, *untiled)]
        self.packed_shape = tuple(self.split_shape[axis] for axis in self.order[: len(shape) + len(tiled)])


# These two were in the `tensor` dialect before LLVM 21.
@operation("linalg.pack", "tensor.pack")
def pack(machine: Machine, op: Operation, *operands: Value) -> list[Data]:
    (source,), (destination,), padding, dynamic_tiles = op.groups(operands)
    tiling, padded = _Tiling(machine, op, source.shape, dynamic_tiles), contents_of(source)
    what = f"the destination of {op.name} has the wrong shape"
    require_equal("size-mismatch", what, destination.shape, tiling.packed_shape)
    _require_apart(machine, op, source, destination)
    if padding:
        inside = (*map(slice, source.shape), ...)
        padded = splat(padding[0], machine.checked_shape(tiling.padded_shape)).with_part(inside, padded)
    require_equal("size-mismatch", f"the tiles of {op.name} need a padding value", padded.shape, tiling.padded_shape)
    tiles = padded.reshaped(tiling.split_shape).transposed(tiling.order)
    return delivered(tiles.reshaped(tiling.packed_shape), destination)


@operation("linalg.unpack", "tensor.unpack")
def unpack(machine: Machine, op: Operation, source: Value, destination: Value, *dynamic_tiles: Data) -> list[Data]:
    tiling = _Tiling(machine, op, destination.shape, dynamic_tiles)
    require_equal("size-mismatch", f"the source of {op.name} has the wrong shape", source.shape, tiling.packed_shape)
    _require_apart(machine, op, source, destination)
    tiles = contents_of(source).reshaped(tuple(tiling.split_shape[axis] for axis in tiling.order))
    padded = tiles.transposed(np.argsort(tiling.order)).reshaped(tiling.padded_shape)
    return delivered(padded[(*map(slice, destination.shape), ...)], destination)
