"""The `builtin` dialect."""

from testbench.interpret.bits import have_same_bits, reinterpreted
from testbench.interpret.machine import Machine, Value
from testbench.interpret.program import Operation
from testbench.interpret.registry import operation


def _is_unused(op: Operation) -> bool:
    if op.memo is None:
        assert op.parent is not None
        op.memo = all(set(op.results).isdisjoint(other.operands) for other in op.parent.walk())
    return bool(op.memo)


@operation("builtin.unrealized_conversion_cast")
def cast(machine: Machine, op: Operation, *values: Value) -> list[Value]:
    """Pass on values whose types hold the same bits. What any other cast does is up to the passes that resolve it."""
    if op.operand_types == op.result_types:
        return list(values)
    if len(values) == len(op.results) == 1 and have_same_bits(op.operand_types[0], op.type):
        return [reinterpreted(machine, values[0], op.operand_types[0], op.type, machine.shape_of(op.type))]
    if _is_unused(op):
        # Conversions leave such casts behind, and nothing depends on their results.
        return [None] * len(op.results)
    raise op.lacking(f"to {', '.join(map(str, op.result_types))}")
