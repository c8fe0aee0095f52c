"""The `func` dialect."""

from collections.abc import Sequence

from testbench.errors import unsupported
from testbench.interpret.machine import Machine, Value
from testbench.interpret.program import Operation
from testbench.interpret.registry import Trait, declare, operation, terminators
from testbench.interpret.runner_utilities import utility_named

declare("func.func", traits=Trait.FUNCTION)
terminators("func.return")


@operation("func.constant")
def constant(machine: Machine, op: Operation) -> Operation:
    return op.resolve(op.attribute("value"))


@operation("func.call", steps=4)
def call(machine: Machine, op: Operation, *arguments: Value) -> list[Value]:
    return call_indirect(machine, op, op.resolve(op.attribute("callee")), *arguments)


@operation("func.call_indirect", steps=4)
def call_indirect(machine: Machine, op: Operation, callee: Operation, *arguments: Value) -> list[Value]:
    return call_function(machine, callee, arguments)


def call_function(machine: Machine, callee: Operation, arguments: Sequence[Value]) -> list[Value]:
    if callee.has_body:
        return machine.call(callee, arguments)
    name = callee.written.symbol
    if utility := utility_named(name):
        return utility(machine, callee, *arguments)
    if machine.call_external is None:
        raise unsupported(f"the interpreter cannot call @{name}, which the module only declares")
    return machine.call_external(machine, callee, arguments)
