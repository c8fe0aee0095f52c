"""A machine that defers the undefined behaviour of a speculatable operation until something uses its result.

A pass may hoist such an operation out of a loop that never runs.
"""

from typing import Any

from testbench.interpret.faults import Undefined
from testbench.interpret.machine import Machine
from testbench.interpret.program import Operation
from testbench.interpret.registry import Trait


def may_be_speculated(op: Operation) -> bool:
    if Trait.SPECULATABLE_ON_VALUES in op.traits:
        return bool(op.results) and not any(value.type.startswith("memref<") for value in op.written.operands)
    return Trait.SPECULATABLE in op.traits


class SpeculatingMachine(Machine):
    """The results of an operation whose fault is deferred have that `Undefined` as their value."""

    def evaluate(self, op: Operation) -> Any:
        deferred = next((value for name in op.operands if isinstance(value := self.values[name], Undefined)), None)
        # An operation that stops halfway through a call does not put these back.
        values = self.values
        try:
            if deferred:
                raise deferred
            return super().evaluate(op)
        except Undefined as fault:
            if not may_be_speculated(op):
                raise
            self.values = values
            return [fault] * len(op.results)
