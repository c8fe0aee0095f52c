"""The `builtin` dialect."""

from testbench.interpret.data import width_of
from testbench.interpret.machine import Machine, Value
from testbench.interpret.program import Operation
from testbench.interpret.registry import operation
from testbench.ir.types import IndexType, IntegerType


def _is_unused(op: Operation) -> bool:
    if op.memo is None:
        assert op.parent is not None
        op.memo = all(set(op.results).isdisjoint(other.operands) for other in op.parent.walk())
    return bool(op.memo)


@operation("builtin.unrealized_conversion_cast")
def cast(machine: Machine, op: Operation, *values: Value) -> list[Value]:
    """Pass on values whose types hold the same bits. What any other cast does is up to the passes that resolve it."""
    types = [*op.operand_types, *op.result_types]
    is_one_integer = len(values) == 1 and len(types) == 2 and all(isinstance(t, IntegerType | IndexType) for t in types)
    if op.operand_types == op.result_types or (is_one_integer and width_of(types[0]) == width_of(types[1])):
        return list(values)
    if _is_unused(op):
        # Conversions leave such casts behind, and nothing depends on their results.
        return [None] * len(op.results)
    raise op.lacking(f"to {', '.join(map(str, op.result_types))}")
