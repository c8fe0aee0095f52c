"""The `cf` dialect."""

from collections.abc import Sequence

from testbench.errors import Halt, Status
from testbench.interpret import constants
from testbench.interpret.data import Data
from testbench.interpret.machine import Machine, Value
from testbench.interpret.program import Operation, split
from testbench.interpret.registry import operation

Jump = tuple[str, Sequence[Value]]


class FailedAssertion(Halt):
    """The program stops itself, as compiled code does by aborting."""

    def __init__(self, op: Operation) -> None:
        super().__init__(Status.CRASH, f"cf.assert failed: {op.attribute('msg').value}")
        self.at = op


@operation("cf.br")
def branch(machine: Machine, op: Operation, *arguments: Value) -> Jump:
    return op.written.successors[0], arguments


@operation("cf.cond_br")
def conditional_branch(machine: Machine, op: Operation, *operands: Value) -> Jump:
    (condition,), *arguments = op.groups(operands)
    taken = 0 if machine.branch(condition) else 1
    return op.written.successors[taken], arguments[taken]


@operation("cf.switch")
def switch(machine: Machine, op: Operation, *operands: Value) -> Jump:
    (flag,), default_arguments, case_arguments = op.groups(operands)
    arguments = split(case_arguments, op.integers("case_operand_segments"))
    taken = machine.switch(flag, constants.listed(op, "case_values", op.operand_types[0], len(arguments)))
    return op.written.successors[taken], [default_arguments, *arguments][taken]


@operation("cf.assert")
def assertion(machine: Machine, op: Operation, holds: Data) -> None:
    if not machine.branch(holds):
        raise FailedAssertion(op)
