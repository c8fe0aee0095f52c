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
    taken = 0 if condition.decides() else 1
    return op.written.successors[taken], arguments[taken]


@operation("cf.switch")
def switch(machine: Machine, op: Operation, *operands: Value) -> Jump:
    (flag,), default_arguments, case_arguments = op.groups(operands)
    number = flag.known("decides a branch")
    arguments = split(case_arguments, op.integers("case_operand_segments"))
    if arguments:
        cases = constants.constant(op.attribute("case_values"), op.operand_types[0], (len(arguments),), {})
        for position, case in enumerate(cases.array):
            if case == number:
                return op.written.successors[position + 1], arguments[position]
    return op.written.successors[0], default_arguments


@operation("cf.assert")
def assertion(machine: Machine, op: Operation, holds: Data) -> None:
    if not holds.decides():
        raise FailedAssertion(op)
