"""Finding values that satisfy a condition: by trying them all where they are few, and else with an SMT solver."""

from collections.abc import Sequence
from enum import Enum
from typing import Any

import numpy as np

from testbench.interpret.floats import FORMATS
from testbench.model.comparison import AskSolver, Solve
from testbench.solving import evaluation, smtlib
from testbench.solving.terms import FALSE, TRUE, Term, count_of_terms, is_float, within

# The number for each variable, by its name. Any that is left out may be anything.
Model = dict[Any, int]

_MOST_BITS_TO_ENUMERATE = 16
# These are about how many of the interpreter's steps each thing takes as long as.
_STEPS_FOR_A_QUERY, _STEPS_FOR_A_TERM, _STEPS_FOR_A_LANE = 100, 0.5, 1 / 4000
# The solver does far more between two polls once it has met a product or a quotient of integers.
_STEPS_FOR_A_POLL, _STEPS_FOR_A_SLOW_POLL = 1, 10
_STEPS_FOR_A_SQUARE_BIT = 0.1
_MULTIPLIERS = ("bvmul", "bvsdiv", "bvudiv", "bvsrem", "bvurem", "fp.add", "fp.sub", "fp.mul", "fp.div", "library")


class Obstacle(Enum):
    """What stopped a proof, in words that follow "because"."""

    SWITCHED_OFF = "proofs are switched off"
    NO_SOLVER = "no solver is installed"
    COMPILED = "the result runs only on the JIT"
    TOO_LARGE = "it is too large"
    SOLVER_GAVE_UP = "the solver gave up"
    NO_SYMBOLIC_FORM = "something has no symbolic form"
    NOT_TO_THE_BIT = "the two sides are not the same to the bit"


class NoProof(Exception):
    def __init__(self, obstacle: Obstacle, detail: str = "") -> None:
        super().__init__(obstacle.value + (f": {detail}" if detail else ""))
        self.obstacle = obstacle


class Solver:
    """It also keeps the budget of a whole proof. Work is counted and never timed, so a busy machine changes nothing."""

    def __init__(self, ask: AskSolver, most_steps: float) -> None:
        self._ask, self.most_steps, self._steps = ask, most_steps, 0.0
        # The arrays of variables that inputs have had, which each path needs again.
        self.inputs: dict[object, Any] = {}
        self._models: dict[int, Model | None] = {TRUE.serial: {}, FALSE.serial: None}

    @property
    def steps_left(self) -> float:
        return self.most_steps - self._steps - count_of_terms() * _STEPS_FOR_A_TERM

    def spend(self, steps: float) -> None:
        self._steps += steps
        if self.steps_left < 0:
            raise NoProof(Obstacle.TOO_LARGE)

    def model_of(self, condition: Term) -> Model | None:
        """Values for which the condition holds, or None if there are none. It raises NoProof if it cannot tell."""
        if condition.serial not in self._models:
            terms = within([condition])
            variables = [term for term in terms if term.operator == "variable"]
            are_few = sum(int(one.sort) for one in variables) <= _MOST_BITS_TO_ENUMERATE
            find = self._enumerated if are_few and not any(map(smtlib.is_open, terms)) else self._solved
            self._models[condition.serial] = find(terms, variables)
        return self._models[condition.serial]

    def _enumerated(self, terms: Sequence[Term], variables: Sequence[Term]) -> Model | None:
        sizes = [1 << int(one.sort) for one in variables]
        self.spend(len(terms) * (1 + float(np.prod(sizes)) * _STEPS_FOR_A_LANE))
        axes = zip(variables, np.indices(sizes, sparse=True), strict=True)
        values = {one.serial: evaluation.held(axis, one.sort) for one, axis in axes}
        for term in (term for term in terms if term.serial not in values):
            operands = [values[one.serial] for one in term.operands]
            value = evaluation.computed(term, operands) if operands else evaluation.held(term.detail, term.sort)
            values[term.serial] = value
        holds = np.broadcast_to(values[terms[-1].serial], sizes)
        first = np.unravel_index(np.argmax(holds), sizes)
        return {one.detail: int(number) for one, number in zip(variables, first, strict=True)} if holds[first] else None

    def _solved(self, terms: Sequence[Term], variables: Sequence[Term]) -> Model | None:
        # The solver cannot be stopped while it builds its circuits, so those are paid for in advance.
        self.spend(_STEPS_FOR_A_QUERY + sum(map(_steps_to_build, terms)))
        query = smtlib.Query(terms)
        steps_for_a_poll = _STEPS_FOR_A_SLOW_POLL if any(map(_is_slow, terms)) else _STEPS_FOR_A_POLL
        answer = self._ask(Solve(query.text, int(self.steps_left / steps_for_a_poll)))
        self._steps += answer.polls * steps_for_a_poll
        if answer.result in ("unknown", "no solver"):
            raise NoProof(Obstacle.SOLVER_GAVE_UP if answer.result == "unknown" else Obstacle.NO_SOLVER)
        if answer.result == "unsat":
            return None
        return {one.detail: answer.values[query.names[one.serial]] for one in variables}


def _is_slow(term: Term) -> bool:
    return term.operator in _MULTIPLIERS and isinstance(term.sort, int)


def _steps_to_build(term: Term) -> float:
    if term.operator not in _MULTIPLIERS or smtlib.is_uninterpreted(term):
        return 1
    width = FORMATS[str(term.sort)].width if is_float(term.sort) else int(term.sort)
    is_cheap = term.operator == "bvmul" and term.operands[1].is_constant
    return width if is_cheap else width**2 * _STEPS_FOR_A_SQUARE_BIT
