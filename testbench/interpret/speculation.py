"""A machine that defers the undefined behaviour of a speculatable operation until something uses its result.

A pass may hoist such an operation out of a loop that never runs.
"""

from typing import Any

from testbench.interpret.faults import Undefined
from testbench.interpret.machine import Machine
from testbench.interpret.program import Operation
from testbench.interpret.registry import Trait
from testbench.ir.attributes import Elements, Number


def may_be_speculated(op: Operation) -> bool:
    if Trait.NOT_SPECULATABLE in op.traits or not op.results:
        return False
    if Trait.SPECULATABLE_BY_A_CONSTANT in op.traits:
        return _constant(op, op.operands[1]) is not None
    if Trait.SPECULATABLE_BY_A_SAFE_DIVISOR in op.traits:
        return _constant(op, op.operands[1]) not in (None, "0", "false", *(() if "ui" in op.name else ("-1", "true")))
    has_memrefs = any(value.type.startswith("memref<") for value in op.written.operands)
    is_declared = Trait.SPECULATABLE in op.traits or (Trait.SPECULATABLE_ON_VALUES in op.traits and not has_memrefs)
    inner = (one for region in op.regions for block in region for one in block.body)
    return is_declared and all(map(may_be_speculated, inner))


def _constant(user: Operation, name: str) -> str | None:
    """The text of a value's number, if it is a constant that has only one."""
    if user.parent is None:
        return None
    for op in (op for region in user.parent.regions for block in region for op in block.body):
        if name in op.results:
            value = op.attribute("value") if op.name.endswith(".constant") else None
            return value.literal if isinstance(value, Number | Elements) and value.literal[:1] not in '["' else None
    return _constant(user.parent, name)


class SpeculatingMachine(Machine):
    """The results of an operation whose fault is deferred have that `Undefined` as their value."""

    _has_deferred = False

    def evaluate(self, op: Operation) -> Any:
        # An operation that stops halfway through a call does not put these back.
        values = self.values
        try:
            for name in op.operands if self._has_deferred else ():
                if isinstance(values[name], Undefined):
                    raise values[name]
            return super().evaluate(op)
        except Undefined as fault:
            if not may_be_speculated(op):
                raise
            self.values, self._has_deferred = values, True
            return [fault] * len(op.results)
