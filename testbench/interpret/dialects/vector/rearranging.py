"""Operations that only move a vector's elements or bits."""

import numpy as np

from testbench.interpret.bits import reinterpreted
from testbench.interpret.data import Data, moved
from testbench.interpret.dialects.vector.elements import POISON_POSITION
from testbench.interpret.machine import Machine
from testbench.interpret.program import Operation
from testbench.interpret.registry import operation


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
    return reinterpreted(machine, vector, op.operand_types[0], op.type, machine.shape_of(op.type))
