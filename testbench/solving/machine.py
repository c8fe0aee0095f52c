"""A machine that runs a program on terms, along one path."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from testbench.interpret.data import Data
from testbench.interpret.faults import Misfits
from testbench.interpret.machine import Machine, Settings, Value
from testbench.interpret.program import Operation, Program
from testbench.interpret.registry import Trait
from testbench.interpret.speculation import SpeculatingMachine
from testbench.model.findings import Kind
from testbench.solving.domain import SymbolicDomain
from testbench.solving.paths import Abandoned, Path
from testbench.solving.solver import NoProof, Obstacle
from testbench.solving.terms import BOOL, Term, all_of, as_term
from testbench.values.types import Array

# Beside a step on numbers, one on terms takes about this long, and each element of an array this long.
_STEPS_FOR_A_STEP, _STEPS_FOR_AN_ELEMENT = 2, 0.1


class SymbolicMachine(Machine):
    domain = SymbolicDomain()

    def __init__(self, program: Program, settings: Settings, path: Path) -> None:
        """A strict run is a source's. It assumes what it requires, since no other input is of interest."""
        super().__init__(program, settings)
        self._path, self._is_source = path, settings.is_strict
        self._running: Operation | None = None
        self._trips: Counter[Operation] = Counter()
        # Each operation that has computed floats, with their array.
        self.float_results: list[tuple[Operation, Array]] = []

    def evaluate(self, op: Operation) -> Any:
        outer, self._running = self._running, op
        self._path.solver.spend(_STEPS_FOR_A_STEP)
        try:
            return super().evaluate(op)
        except (TypeError, IndexError) as error:
            # NumPy has been asked to compute with a term, or to index with one.
            raise NoProof(Obstacle.NO_SYMBOLIC_FORM, op.name) from error
        finally:
            self._running = outer

    def charge(self, elements: int, steps: int = 0) -> None:
        self._path.solver.spend(steps * _STEPS_FOR_A_STEP + elements * _STEPS_FOR_AN_ELEMENT)
        super().charge(elements, steps)

    def note_floats(self, op: Operation, array: Array) -> None:
        self.float_results.append((op, array))

    def _condition(self, condition: Any) -> Term:
        return self._path.simplified(all_of(as_term(one, BOOL) for one in np.asarray(condition, object).flat))

    def decide(self, condition: Any) -> bool:
        if type(condition) in (bool, np.bool_):
            return bool(condition)
        term = self._condition(condition)
        if self._is_source and not term.is_constant and (op := self._running) and _may_go_round_again(op):
            self._trips[op] += 1
            if self._trips[op] > self._path.bound + 1:
                self._path.has_cut_a_loop = True
                raise Abandoned
        return self._path.decide(term, asks=not self._is_source)

    def require(self, condition: Any, kind: Kind, message: str, misfits: Misfits = ()) -> None:
        if self._is_source and type(condition) not in (bool, np.bool_):
            self._path.assume(self._condition(condition))
        else:
            super().require(condition, kind, message, misfits)

    def require_known(self, value: Data, purpose: str) -> None:
        if value.marks.poison is not None:
            is_poison = (as_term(one, BOOL) for one in value.marks.poison.flat)
            self.require(all_of(~one for one in is_poison), "poison", f"a poison value {purpose}")
        value.known(purpose)

    def concrete(self, value: Data, purpose: str, among: range | None = None) -> Array:
        self.require_known(value, purpose)
        if not value.array.dtype.hasobject:
            return value.array
        numbers = [self._path.number(one, among) if isinstance(one, Term) else int(one) for one in value.array.flat]
        fit = all(abs(number + 0.5) < 2**63 for number in numbers)
        return np.array(numbers, np.int64 if fit else object).reshape(value.shape)

    def run(self, function: Operation, arguments: Sequence[Value]) -> list[Value]:
        results = super().run(function, arguments)
        if addresses := [op for op in self.flagged if op.name == "memref.extract_aligned_pointer_as_index"]:
            raise NoProof(Obstacle.NO_SYMBOLIC_FORM, addresses[0].name)
        return results


class SpeculatingSymbolicMachine(SymbolicMachine, SpeculatingMachine):
    pass


def _may_go_round_again(op: Operation) -> bool:
    return Trait.LOOP in op.traits or bool(op.written.successors)
