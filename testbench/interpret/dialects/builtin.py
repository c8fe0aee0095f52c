"""The `builtin` dialect."""

from testbench.interpret.bits import have_same_bits, reinterpreted
from testbench.interpret.machine import Machine, Value
from testbench.interpret.program import Operation
from testbench.interpret.registry import operation
from testbench.interpret.sparse import is_sparse
from testbench.ir.types import ScalarType, TensorType, Type


def _is_unused(op: Operation) -> bool:
    if op.memo is None:
        assert op.parent is not None
        op.memo = all(set(op.results).isdisjoint(other.operands) for other in op.parent.walk())
    return bool(op.memo)


def _differ_only_in_their_scalars(old: Type, new: Type) -> bool:
    if not (isinstance(old, TensorType) and isinstance(new, TensorType)) or is_sparse(old) or is_sparse(new):
        return False
    are_scalars = isinstance(old.element, ScalarType) and isinstance(new.element, ScalarType)
    return are_scalars and old.shape == new.shape and have_same_bits(old.element, new.element)


@operation("builtin.unrealized_conversion_cast")
def cast(machine: Machine, op: Operation, *values: Value) -> list[Value]:
    """Pass on values whose types hold the same bits. What any other cast does is up to the passes that resolve it."""
    if op.operand_types == op.result_types:
        return list(values)
    if len(values) == len(op.results) == 1:
        old, new = op.operand_types[0], op.type
        if have_same_bits(old, new):
            return [reinterpreted(machine, values[0], old, new, machine.shape_of(new))]
        if _differ_only_in_their_scalars(old, new):
            return [reinterpreted(machine, values[0], old, new, values[0].shape)]
    if _is_unused(op):
        # Conversions leave such casts behind, and nothing depends on their results.
        return [None] * len(op.results)
    raise op.lacking(f"to {', '.join(map(str, op.result_types))}")
