"""Exploring every path through a program, by running it again for each. A path is the choices that its run made."""

import contextlib
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from testbench.solving.solver import Model, NoProof, Obstacle, Solver
from testbench.solving.terms import (
    BOOL,
    FALSE,
    TRUE,
    Term,
    all_of,
    applied,
    as_term,
    deciding,
    substituted,
    variables_in,
    within,
)

Choice = TypeVar("Choice")

# A number that the program needs gets a path for each of its values, if they are all among these.
_FEW_VALUES = range(-1, 65)
# Asking whether a branch can be taken costs more than running it, until the paths begin to multiply.
_UNCHECKED_CHOICES = 2
_STEPS_AROUND_A_RUN, _STEPS_IN_A_PATH = 40, 150


class Abandoned(Exception):
    """No input takes this path, or none within the bound."""


class Path:
    def __init__(self, solver: Solver, bound: int, script: Sequence[Any]) -> None:
        """It makes the choices in `script` first. A number that could have too many values is kept to `bound`."""
        self.solver, self.bound, self._script = solver, bound, script
        # Each is what was chosen, with the number of options that there were.
        self._choices: list[tuple[Any, int]] = []
        # The scripts of the paths that branch off this one.
        self.branches: list[list[Any]] = []
        # The names of the variables that were kept from 0 to the bound, and whether a loop was cut off there.
        self.bounded: set[Any] = set()
        self.has_cut_a_loop = False
        self._conditions: list[Term] = []
        # What the conditions have fixed, by serial, and then the same with all that has been simplified since.
        self._fixed: dict[int, Term] = {}
        self._simplified: dict[int, Term] = {}

    def simplified(self, term: Term) -> Term:
        return substituted(term, self._simplified) if self._fixed else term

    def model_with(self, condition: Term = TRUE) -> Model | None:
        """An input that takes this path and meets the condition, or None."""
        return self.solver.model_of(self.condition & condition)

    @property
    def condition(self) -> Term:
        return all_of(self._conditions)

    def assume(self, condition: Term) -> None:
        condition = self.simplified(condition)
        if condition is FALSE:
            raise Abandoned
        if condition is not TRUE:
            self._conditions.append(condition)
            self._fix(condition, holds=True)
            self._simplified = dict(self._fixed)

    def _fix(self, condition: Term, *, holds: bool) -> None:
        self._fixed[condition.serial] = as_term(holds, BOOL)
        if condition.operator == "not":
            self._fix(condition.operands[0], holds=not holds)
        elif condition.operator == ("and" if holds else "or"):
            for part in condition.operands:
                self._fix(part, holds=holds)
        elif condition.operator == "=" and holds and condition.operands[1].is_constant:
            self._fixed[condition.operands[0].serial] = condition.operands[1]

    def _choose(self, options: Callable[[], Sequence[Choice]]) -> Choice:
        if len(self._choices) < len(self._script):
            choice: tuple[Choice, int] = self._script[len(self._choices)]
        elif possible := options():
            choice, *others = ((one, len(possible)) for one in possible)
            self.branches += ([*self._choices, other] for other in reversed(others))
        else:
            raise Abandoned
        self._choices.append(choice)
        return choice[0]

    def _can_afford(self, options: int) -> bool:
        """Whether the budget would hold this many times the paths that there are, if all were like this one."""
        return options * math.prod(count for _, count in self._choices) * _STEPS_IN_A_PATH <= self.solver.most_steps

    def decide(self, condition: Term, *, asks: bool = False) -> bool:
        """Whether a condition holds on this path. With `asks`, the solver rules out a branch that no input takes."""
        condition = self.simplified(condition)
        if condition.is_constant:
            return condition is TRUE

        def options() -> list[bool]:
            if not asks and len(self._choices) < _UNCHECKED_CHOICES:
                return [True, False]
            if self.model_with(~condition) is None:
                return [True]
            return [False] if self.model_with(condition) is None else [True, False]

        holds = self._choose(options)
        self.assume(condition if holds else ~condition)
        return holds

    def number(self, term: Term, among: range | None = None) -> int:
        """The value of an integer on this path. All values outside `among` are taken together, as `among.stop`."""
        term = self.simplified(term)
        if term.is_constant:
            return int(term.detail)
        if among is not None and self._can_afford(len(among) if term.operator == "variable" else 2 * len(among)):
            window, may_be_outside = among, True
        elif self._choose(lambda: [self._has_few_values(term)]):
            window, may_be_outside = _FEW_VALUES, False
        else:
            self._keep_to_the_bound(term)
            return self.number(term, among)
        number = self._choose(lambda: [*self._values_of(term, window), *([window.stop] if may_be_outside else [])])
        self.assume(term == number if number in window else ~_is_in(term, window))
        return number

    def _has_few_values(self, term: Term) -> bool:
        is_free = term.operator == "variable" and term.sort != 1
        return not is_free and self.model_with(~_is_in(term, _FEW_VALUES)) is None

    def _values_of(self, term: Term, window: range) -> list[int]:
        if term.operator == "variable":
            return [number for number in _clipped(window, term) if self._may_have(term, number)]
        variables, values, remaining = variables_in([term]), [], _is_in(term, window)
        while (model := self.model_with(remaining)) is not None:
            numbers = {one.serial: as_term(model.get(one.detail, 0), one.sort) for one in variables}
            value = substituted(term, numbers).detail
            if value in values or value not in window:
                raise NoProof(Obstacle.NO_SYMBOLIC_FORM, "an index that comes from floats")
            values.append(value)
            remaining &= term != value
        return sorted(values)

    def _may_have(self, variable: Term, number: int) -> bool:
        """Whether no condition is plainly false for this value."""
        fixed = {serial: one for serial, one in self._fixed.items() if one.sort != BOOL}
        fixed[variable.serial] = as_term(number, variable.sort)
        return all(substituted(condition, fixed) is not FALSE for condition in self._conditions)

    def _keep_to_the_bound(self, term: Term) -> None:
        """Give one variable of the term a value from 0 to the bound."""
        if any(part.operator == "from_bits" for part in within([term])):
            raise NoProof(Obstacle.NO_SYMBOLIC_FORM, "an index that comes from floats")
        variable = variables_in([term])[0]
        window = range(-1, 1) if variable.sort == 1 else range(self.bound + 1)
        self.bounded |= set() if variable.sort == 1 else {variable.detail}
        self.assume(variable == self._choose(lambda: self._values_of(variable, window)))


def _clipped(window: range, term: Term) -> range:
    half = 1 << (int(term.sort) - 1)
    return range(max(window.start, -half), min(window.stop, half))


def _is_in(term: Term, window: range) -> Term:
    if not (window := _clipped(window, term)):
        return FALSE
    first, last = (as_term(end, term.sort) for end in (window[0], window[-1]))
    return applied("bvsge", BOOL, term, first) & applied("bvsle", BOOL, term, last)


def explore(solver: Solver, bound: int, run: Callable[[Path], object]) -> Iterator[Path]:
    """Call `run` for each path, and then yield that path. It must make the same choices if it gets the same answers."""
    scripts: list[list[Any]] = [[]]
    while scripts:
        solver.spend(_STEPS_AROUND_A_RUN)
        path = Path(solver, bound, scripts.pop())
        token = deciding.set(path.decide)
        try:
            with contextlib.suppress(Abandoned):
                run(path)
        finally:
            deciding.reset(token)
        scripts += path.branches
        yield path
