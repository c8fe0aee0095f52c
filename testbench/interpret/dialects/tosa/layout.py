"""Constants, and the operators that only move elements."""

import math

import numpy as np

from testbench.interpret import constants
from testbench.interpret.data import Data, element_of, filled, moved, splat
from testbench.interpret.dialects.tosa.operands import operator, require, scalar, sizes_in
from testbench.interpret.faults import listed, misfits_outside, require_equal, require_sizes
from testbench.interpret.machine import Machine
from testbench.interpret.program import Operation

operator("identity")(lambda _machine, _op, value: value)


@operator("const", "const_shape")
def constant(machine: Machine, op: Operation) -> Data:
    if op.memo is None:
        # The attribute was `value` before LLVM 21.
        written = op.attribute("values") or op.attribute("value")
        shape = machine.shape_of(op.type if op.name == "tosa.const_shape" else written.type)
        op.memo = (
            constants.constant(written, element_of(op.type), shape, machine.program.resources)
            if all(shape)
            else filled(element_of(op.type), shape)
        )
    return op.memo  # type: ignore[no-any-return]


def _sizes(machine: Machine, op: Operation, given: tuple[Data, ...], count: int) -> list[list[int]]:
    if len(given) != count:
        raise op.lacking("with the attributes that it had before LLVM 21")
    return [sizes_in(machine, one) for one in given]


def axis_of(machine: Machine, op: Operation, value: Data) -> int:
    require(machine, op, 0 <= op.integer("axis") < len(value.shape), "has an axis that its operand lacks")
    return op.integer("axis")


@operator("reshape")
def reshape(machine: Machine, op: Operation, value: Data, *given: Data) -> Data:
    (shape,), count = _sizes(machine, op, given, 1), math.prod(value.shape)
    # MLIR lets one size be -1, for whatever is left.
    rest = math.prod(size for size in shape if size != -1)
    shape = [-(-count // rest) if size == -1 and shape.count(-1) == 1 and rest else size for size in shape]
    require_sizes(shape)
    message = f"{op.name} from {listed(value.shape)} to {listed(shape)} changes the number of elements"
    machine.require(math.prod(shape) == count, "size-mismatch", message, [(count, math.prod(shape))])
    return value.reshaped(tuple(shape))


@operator("transpose")
def transpose(machine: Machine, op: Operation, value: Data, *given: Data) -> Data:
    order = sizes_in(machine, given[0]) if given else op.integers("perms")
    require(machine, op, sorted(order) == list(range(len(value.shape))), "has no permutation of its dimensions")
    return value.transposed(order)


@operator("reverse")
def reverse(machine: Machine, op: Operation, value: Data) -> Data:
    return moved(lambda array: np.flip(array, axis_of(machine, op, value)), value)


@operator("concat")
def concatenate(machine: Machine, op: Operation, *values: Data) -> Data:
    axis = axis_of(machine, op, values[0])
    others = [None if number == axis else size for number, size in enumerate(values[0].shape)]
    for value in values:
        require_equal("size-mismatch", f"the operands of {op.name} differ in shape", value.shape, others)
    machine.charge(sum(value.array.size for value in values))
    return moved(lambda *arrays: np.concatenate(arrays, axis), *values)


@operator("slice")
def slice_(machine: Machine, op: Operation, value: Data, *given: Data) -> Data:
    starts, sizes = _sizes(machine, op, given, 2)
    require(machine, op, len(starts) == len(sizes) == len(value.shape), "has the wrong number of sizes")
    # MLIR lets a size be -1, for all that is left.
    sizes = [
        whole - start if size == -1 else size for start, size, whole in zip(starts, sizes, value.shape, strict=True)
    ]
    ends = [start + max(size, 1) - 1 for start, size in zip(starts, sizes, strict=True)]
    misfits = [
        *misfits_outside(starts, value.shape),
        *misfits_outside(ends, value.shape),
        *((one, 1) for one in sizes if one < 1),
    ]
    machine.require(not misfits, "out-of-bounds", f"{op.name} reaches outside the shape {listed(value.shape)}", misfits)
    return value[tuple(slice(start, end + 1) for start, end in zip(starts, ends, strict=True))]


@operator("tile")
def tile(machine: Machine, op: Operation, value: Data, *given: Data) -> Data:
    (counts,) = _sizes(machine, op, given, 1)
    require(machine, op, len(counts) == len(value.shape), "has the wrong number of multiples")
    if -1 in counts:
        raise op.lacking("with a multiple of -1, which nothing defines")
    machine.checked_shape([size * count for size, count in zip(value.shape, counts, strict=True)])
    return moved(lambda array: np.tile(array, counts), value)


def padded(machine: Machine, value: Data, widths: list[tuple[int, int]], filler: Data) -> Data:
    """`widths` has for each dimension how many elements come before it and after it."""
    shape = machine.checked_shape([low + size + high for (low, high), size in zip(widths, value.shape, strict=True)])
    inside = tuple(slice(low, low + size) for (low, _), size in zip(widths, value.shape, strict=True))
    return value if shape == value.shape else splat(filler, shape).with_part(inside, value)


@operator("pad")
def pad(machine: Machine, op: Operation, value: Data, padding: Data, *filler: Data) -> Data:
    widths = sizes_in(machine, padding)
    require(machine, op, len(widths) == 2 * len(value.shape) and min(widths, default=0) >= 0, "has a wrong padding")
    if not filler:
        raise op.lacking("without its constant")
    return padded(machine, value, list(zip(widths[::2], widths[1::2], strict=True)), scalar(machine, op, filler[0]))


def _rows(machine: Machine, op: Operation, values: Data, indices: Data) -> tuple[np.ndarray, np.ndarray]:
    """What selects, in each batch, the rows at these indices."""
    require_equal(
        "size-mismatch", f"the operands of {op.name} differ in their batches", indices.shape[:1], values.shape[:1]
    )
    rows = machine.concrete(indices, "decides an address", range(values.shape[1]))
    misfits = misfits_outside((int(rows.min(initial=0)), int(rows.max(initial=0))), values.shape[1:2] * 2)
    machine.require(
        not misfits, "out-of-bounds", f"an index of {op.name} is outside its {values.shape[1]} rows", misfits
    )
    machine.checked_shape((*rows.shape, values.shape[2]))
    return np.arange(values.shape[0])[:, None], rows


@operator("gather")
def gather(machine: Machine, op: Operation, values: Data, indices: Data) -> Data:
    return values[_rows(machine, op, values, indices)]


@operator("scatter")
def scatter(machine: Machine, op: Operation, values: Data, indices: Data, updates: Data) -> Data:
    require_equal(
        "size-mismatch", f"the input of {op.name} has the wrong shape", updates.shape, (*indices.shape, values.shape[2])
    )
    batches, rows = _rows(machine, op, values, indices)
    repeats = np.any(np.diff(np.sort(rows), axis=1) == 0)
    machine.require(not repeats, "invalid-operand", f"{op.name} writes a row twice", [(indices.shape[1], 1)])
    return values.with_part((batches, rows), updates)
