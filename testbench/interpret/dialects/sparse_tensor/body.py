"""The body of a structured operation whose arguments may be absent."""

from collections.abc import Sequence

import numpy as np

from testbench.errors import unsupported
from testbench.interpret.data import Data
from testbench.interpret.dialects.sparse_tensor import presence
from testbench.interpret.dialects.sparse_tensor.constants import constant_number
from testbench.interpret.dialects.sparse_tensor.presence import Presence
from testbench.interpret.lanes import computes_lanes
from testbench.interpret.machine import Machine
from testbench.interpret.program import Operation
from testbench.values.types import Array

_SET_OPERATIONS = tuple(f"sparse_tensor.{name}" for name in ("unary", "binary", "reduce", "select"))


class Diverges(Exception):
    """A `sparse_tensor.select` keeps some lanes and not others, so the two kinds have to be run apart."""

    def __init__(self, is_kept: Array) -> None:
        self.is_kept = is_kept


class Body:
    """Runs a kernel's body. A *pattern* says which operands are absent: it has the bit of each one's number."""

    def __init__(self, machine: Machine, op: Operation) -> None:
        self.block = op.regions[0][0]
        inner = [one for child in self.block.operations for one in child.walk()]
        self.used_names = used = {name for one in inner for name in one.operands}
        # Before LLVM 22, the body of `linalg.map` had no argument for the output.
        self.output = self.block.arguments[-1] if len(self.block.arguments) == len(op.operands) else ""
        self.reads_output = self.output in used
        self.yielded = self.block.terminator.operands[0]
        self.set_operations = [child for child in self.block.body if child.name in _SET_OPERATIONS]
        ordinary = [one for one in inner if one not in self.set_operations]
        self.takes_lanes = all(map(computes_lanes, ordinary))
        for one in ordinary:
            if one.name.endswith(("store", "print", "call", "call_indirect", "rmw", "write")):
                raise unsupported(f"the interpreter has no {one.name} in a sparse kernel, which may skip iterations")
        self._constants = {name: presence.of_constant(constant_number(machine, op, name)) for name in used}
        for argument, operand in zip(self.block.arguments, op.operands, strict=False):
            self._constants[argument] = presence.of_constant(constant_number(machine, op, operand))

    def broken_rule(self) -> str | None:
        """Why the dialect leaves this body undefined, or None."""
        for op in self.set_operations:
            if op.name == "sparse_tensor.reduce":
                if op.operands[:2].count(self.output) != 1 or op.results[0] != self.yielded:
                    return "sparse_tensor.reduce does not combine the output's element with one other value"
                continue
            if any(operand not in self.block.arguments for operand in op.operands):
                return f"{op.name} asks whether a computed value is stored"
            for user in (one for child in self.block.body for one in child.walk()):
                is_reduction = user.name == "sparse_tensor.reduce" and user in self.set_operations
                if op.results[0] in user.operands and not is_reduction:
                    return f"{op.name} feeds {user.name}, and may feed only the output or sparse_tensor.reduce"
        return None

    def accumulates(self) -> bool:
        """Whether what it yields comes of the output's element. A loop may have no trips, so none counts."""
        needed = {self.yielded}
        for op in reversed(self.block.body):
            if needed.intersection(op.results) and not op.name.endswith(".for"):
                needed.update(name for one in op.walk() for name in one.operands)
        return self.output in needed

    def yields_set_operation(self) -> bool:
        return any(op.results[0] == self.yielded for op in self.set_operations)

    def _at_entry(self, pattern: int) -> dict[str, Presence]:
        known = self._constants | {self.output: Presence.OUTPUT}
        return known | {name: Presence.ABSENT for bit, name in enumerate(self.block.arguments) if pattern >> bit & 1}

    def outcome(self, pattern: int) -> Presence:
        """The presence of what the body yields, if each `sparse_tensor.select` keeps its operand."""
        known = self._at_entry(pattern)
        for op in self.block.body:
            if op.operands:
                known |= dict.fromkeys(op.results, self._presence(op, [known[name] for name in op.operands]))
        return _of_yielded(known[self.yielded])

    def _presence(self, op: Operation, operands: Sequence[Presence]) -> Presence:
        if op.name not in _SET_OPERATIONS:
            return presence.of_ordinary(op, operands)
        branch = presence.branch_of(op, operands, self.output)
        if branch is None:
            return Presence.ABSENT
        is_unchanged = branch.region is None and operands[branch.operands[0]] is Presence.OUTPUT
        return Presence.OUTPUT if is_unchanged else Presence.COMPUTED

    def run(self, machine: Machine, pattern: int, arguments: Sequence[Data]) -> tuple[Data, Presence]:
        """Run on lanes that all have this pattern. An absent argument's value is zero."""
        known = self._at_entry(pattern)
        machine.values.update(zip(self.block.arguments, arguments, strict=False))
        for op in self.block.body:
            operands = [known[name] for name in op.operands]
            result = self._presence(op, operands)
            if result is not Presence.ABSENT and op.name not in _SET_OPERATIONS:
                machine.execute(op)
            else:
                machine.reached.add(op)
                values = [machine.values[name] for name in op.operands]
                value = None if result is Presence.ABSENT else self._set_operation(machine, op, operands, values)
                if value is None:
                    value, result = presence.absent_result(machine, op, values), Presence.ABSENT
                machine.values[op.results[0]] = value
            if operands:
                known |= dict.fromkeys(op.results, result)
        return machine.evaluate(self.block.terminator)[0], _of_yielded(known[self.yielded])

    def _set_operation(
        self, machine: Machine, op: Operation, operands: Sequence[Presence], values: Sequence[Data]
    ) -> Data | None:
        branch = presence.branch_of(op, operands, self.output)
        assert branch is not None
        arguments = [values[number] for number in branch.operands]
        result: Data = machine.run_region(branch.region, arguments)[0] if branch.region else arguments[0]
        if op.name != "sparse_tensor.select":
            return result
        is_kept = np.asarray(machine.concrete(result, "decides whether an entry is kept") != 0)
        if is_kept.any() and not is_kept.all():
            raise Diverges(is_kept)
        return values[0] if is_kept.all() else None


def _of_yielded(yielded: Presence) -> Presence:
    """The presence of what is stored for a yielded value. The constant zero stores nothing."""
    return Presence.ABSENT if yielded is Presence.ZERO_CONSTANT else yielded
