"""Functions and branches. A function that returns a struct has its fields as its results, as before its lowering."""

from testbench.interpret.dialects import func
from testbench.interpret.dialects.llvm.values import StructType, inner_type
from testbench.interpret.machine import Machine, Value
from testbench.interpret.program import Operation
from testbench.interpret.registry import BUILT_IN, Trait, declare, operation
from testbench.ir.brackets import split_list
from testbench.ir.types import FunctionType, OtherType, Type

declare("llvm.func", traits=Trait.FUNCTION)
for _name in ("br", "cond_br", "switch"):
    BUILT_IN.alias(f"llvm.{_name}", f"cf.{_name}")
BUILT_IN.alias("llvm.unreachable", "ub.unreachable")


def _function_type(parameters: str) -> Type:
    """Read `result (parameters)`. The last bracket at the top level opens the parameters."""
    depth, start = 0, len(parameters)
    while depth or start == len(parameters):
        start -= 1
        depth += {")": 1, "(": -1}.get(parameters[start], 0)
    inputs, result = split_list(parameters[start + 1 : -1]), parameters[:start].strip()
    if "..." in inputs:
        return OtherType(f"!llvm.func<{parameters}>")
    returned = () if result == "void" else (inner_type(result),)
    results = returned[0].fields if returned and isinstance(returned[0], StructType) else returned
    return FunctionType(tuple(map(inner_type, inputs)), results)


BUILT_IN.dialect_type("!llvm.func", _function_type)


@operation("llvm.return")
def return_(machine: Machine, op: Operation, *values: Value) -> list[Value]:
    return list(values[0] if values and isinstance(values[0], tuple) else values)


@operation("llvm.call", steps=4)
def call(machine: Machine, op: Operation, *arguments: Value) -> list[Value]:
    results = func.call(machine, op, *arguments)
    return [tuple(results)] if op.results and isinstance(op.type, StructType) else results
