"""Arithmetic on whole sparse tensors, which means the same as a kernel whose body is that one operation."""

import numpy as np

from testbench.interpret.data import ANYTHING, Data
from testbench.interpret.dialects.sparse_tensor import presence
from testbench.interpret.dialects.sparse_tensor.conversion import as_dense, tensor_of
from testbench.interpret.dialects.sparse_tensor.lifetime import run_dense, sparse_operation
from testbench.interpret.dialects.sparse_tensor.presence import Presence
from testbench.interpret.elementwise import selected, with_either_zero
from testbench.interpret.faults import Undecided
from testbench.interpret.integers import from_truth
from testbench.interpret.machine import Machine, Value
from testbench.interpret.program import Operation
from testbench.interpret.sparse import SparseValue, entries_where, is_sparse
from testbench.ir.types import TensorType


@sparse_operation("arith.*", "math.*", "complex.*")
def elementwise(machine: Machine, op: Operation, *operands: Value) -> Value:
    if len(op.results) != 1:
        raise op.lacking("on sparse tensors")
    dense = [as_dense(machine, operand) for operand in operands]
    result = run_dense(machine, op, *dense)
    # Each element has the bit of every operand that does not store it.
    patterns = np.zeros(result.shape, np.int64)
    for number, operand in enumerate(operands):
        if isinstance(operand, SparseValue):
            patterns += 1 << number
            patterns[operand.entries.indices] -= 1 << number
    is_absent = np.isin(patterns, [pattern for pattern in range(1 << len(operands)) if _is_absent(op, pattern)])
    result = selected(machine, Data(from_truth(is_absent)), presence.absent_result(machine, op, dense), result)
    result = with_either_zero(machine, result)
    if not is_sparse(op.type):
        return result
    if np.any(result.error_bounds[is_absent] == ANYTHING):
        raise Undecided
    return tensor_of(machine, op.type, result.shape, entries_where(result, ~is_absent))


def _is_absent(op: Operation, pattern: int) -> bool:
    operands = [Presence.ABSENT if pattern >> number & 1 else Presence.COMPUTED for number in range(len(op.operands))]
    return presence.of_ordinary(op, operands) is Presence.ABSENT


@sparse_operation("arith.select")
def select(machine: Machine, op: Operation, condition: Value, chosen: Value, other: Value) -> Value:
    if isinstance(op.operand_types[0], TensorType):
        return elementwise(machine, op, condition, chosen, other)
    return chosen if machine.branch(condition) else other
