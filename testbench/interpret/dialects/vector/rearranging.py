"""Operations that only move a vector's elements or bits."""

import functools
import math

import numpy as np

from testbench.interpret.data import Data, Marks, moved, width_of
from testbench.interpret.dialects.arith import casts
from testbench.interpret.dialects.vector.elements import POISON_POSITION
from testbench.interpret.integers import wrap
from testbench.interpret.machine import Machine
from testbench.interpret.program import Operation
from testbench.interpret.registry import operation
from testbench.values.types import Array


@operation("vector.shape_cast")
def shape_cast(machine: Machine, op: Operation, vector: Data) -> Data:
    return vector.reshaped(machine.shape_of(op.type))


@operation("vector.transpose")
def transpose(machine: Machine, op: Operation, vector: Data) -> Data:
    return vector.transposed(op.integers("permutation"))


@operation("vector.flat_transpose")
def flat_transpose(machine: Machine, op: Operation, vector: Data) -> Data:
    """Transpose a matrix that is stored column by column, as it is by default for LLVM's intrinsic."""
    return moved(lambda array: array.reshape(op.integer("columns"), op.integer("rows")).T.ravel(), vector)


@operation("vector.shuffle")
def shuffle(machine: Machine, op: Operation, first: Data, second: Data) -> Data:
    picks = np.array(op.integers("mask"))
    rank = len(machine.shape_of(op.type))
    result = moved(lambda *arrays: np.concatenate(np.atleast_1d(*arrays))[picks], first, second)
    return result.poisoned((picks == POISON_POSITION).reshape(-1, *[1] * (rank - 1)))


@operation("vector.interleave")
def interleave(machine: Machine, op: Operation, even: Data, odd: Data) -> Data:
    shape = machine.shape_of(op.type)
    return moved(lambda *arrays: np.stack(arrays, axis=-1).reshape(shape), even, odd)


@operation("vector.deinterleave")
def deinterleave(machine: Machine, op: Operation, vector: Data) -> list[Data]:
    return [vector[..., 0::2], vector[..., 1::2]]


@operation("vector.bitcast")
def bitcast(machine: Machine, op: Operation, vector: Data) -> Data:
    """Regroup the bits. The first element has the lowest bits. A new element is poison if any that gave it a bit is."""
    (source_type,) = op.operand_types
    if source_type == op.type:
        return vector
    old_width, new_width, shape = width_of(source_type), width_of(op.type), machine.shape_of(op.type)
    integers = casts.to_bits(machine, vector, source_type)
    if old_width == new_width:
        return casts.from_bits(machine, integers, op.type)
    machine.checked_shape((*shape, new_width))
    domain, common = machine.domain, math.gcd(old_width, new_width)

    def regrouped(numbers: Array) -> Array:
        """Cut the numbers into pieces whose width divides both, and join those again."""
        old, new = domain.bit_vectors(old_width), domain.bit_vectors(new_width)
        pieces = domain.resize(
            old("bvlshr", numbers[..., None], wrap(np.arange(0, old_width, common), old_width)), old_width, common
        )
        widened = domain.resize(pieces, common, new_width, unsigned=True).reshape(*shape, -1)
        shifted = (new("bvshl", widened[..., n], n * common) for n in range(new_width // common))
        return np.asarray(functools.reduce(functools.partial(new, "bvor"), shifted))

    def joined(join: np.ufunc, mark: Array | None) -> Array | None:
        return None if mark is None else join.reduce(np.repeat(mark, old_width // common).reshape(*shape, -1), axis=-1)

    poison, mask, error = integers.marks
    marks = Marks(joined(np.bitwise_or, poison), None if mask is None else regrouped(mask), joined(np.maximum, error))
    return casts.from_bits(machine, Data(regrouped(integers.array), marks), op.type)
