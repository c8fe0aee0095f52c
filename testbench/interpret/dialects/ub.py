"""The `ub` dialect."""

from testbench.interpret.data import POISON, Data, element_of, filled
from testbench.interpret.machine import Machine
from testbench.interpret.program import Operation
from testbench.interpret.registry import operation
from testbench.interpret.sparse import has_sparse_tensors
from testbench.ir.types import MemRefType, TensorType


@operation("ub.poison", lanes=True)
def poison(machine: Machine, op: Operation) -> Data:
    has_no_shape = isinstance(op.type, TensorType) and (op.type.shape is None or None in op.type.shape)
    if has_no_shape or isinstance(op.type, MemRefType) or has_sparse_tensors(op):
        raise op.lacking(f"of type {op.type}")
    return filled(element_of(op.type), machine.shape_of(op.type), POISON)


@operation("ub.unreachable")
def unreachable(machine: Machine, op: Operation) -> None:
    machine.require(False, "unreachable", "ub.unreachable is reached")
