"""Proving that a result refines its source, by running both on terms along every path."""

import functools
import random
from collections.abc import Iterable
from typing import NamedTuple

from testbench.errors import Halt, Status
from testbench.interpret.faults import Exhausted
from testbench.interpret.memory import holding_terms
from testbench.interpret.program import Operation
from testbench.interpret.runner_utilities import utility_named
from testbench.interpret.sparse import is_sparse
from testbench.ir.types import MemRefType, TensorType
from testbench.model.comparison import AskSolver, Effort, Trial
from testbench.model.verdict import Evidence
from testbench.refinement.behaviour import Misbehaved
from testbench.refinement.bounds import Bounds, every_overlap
from testbench.refinement.comparison import broken_ownership
from testbench.refinement.externals import callee_of
from testbench.refinement.inputs import Inputs
from testbench.refinement.obligations import Obligations
from testbench.refinement.result import InterpretedResult
from testbench.refinement.source import DefinedRun, InterpretedSource
from testbench.refinement.state import settable_globals, visible_globals
from testbench.refinement.subject import Subject
from testbench.solving import smtlib
from testbench.solving.paths import Path, explore
from testbench.solving.solver import NoProof, Obstacle, Solver
from testbench.solving.terms import FALSE, TRUE, Term, forget_terms, within

_BOUNDS = (2, 3, 4, 6, 8, 12, 16)
# A bound is raised until the code runs within it. It is then raised as far as this, if a small share of the budget
# is enough for all of that.
_AMPLE_BOUND, _SHARE_FOR_HIGHER_BOUNDS = 4, 1 / 10
_FEWEST_STEPS_IN_A_RUN = 60
_TRIALS_TO_GO_BY, _OVERRUN = 3, 2


class Proof(NamedTuple):
    evidence: Evidence
    # What was shown, in words that follow "proved".
    claim: str
    # Whether it holds to the last bit.
    is_exact: bool


class Counterexample(Exception):
    def __init__(self, trial: Trial, *, is_certain: bool) -> None:
        """It is certain if nothing was approximated, so that the interpreter has to show a difference on this input."""
        self.trial, self.is_certain = trial, is_certain


class Prover:
    def __init__(
        self,
        source: InterpretedSource,
        result: InterpretedResult,
        effort: Effort,
        ask: AskSolver,
    ) -> None:
        assert isinstance(source.inputs, Inputs)
        self._source, self._inputs, self._result, self._effort = source, source.inputs, result, effort
        forget_terms()
        self._solver = Solver(ask, effort.proof_steps)
        # The operations that paths have reached on which the source is defined and no size is zero.
        self._reached: set[Operation] = set()
        self._written: set[int] = set()
        self._has_reordered = False
        # The trials that no bound has restricted, which a higher bound need not go through again.
        self._finished: set[Trial] = set()

    def prove(self, first: DefinedRun) -> Proof:
        """A bound counts only if the source reaches within it all that it did in this first run on numbers.

        It raises a Counterexample, or NoProof.
        """
        subjects = self._source.subject, self._result.subject
        for subject in subjects:
            _require_symbolic_form(subject)
        try:
            bounds = Bounds(*subjects, self._inputs, finite=self._effort.finite)
            if not (bounds.has_free_sizes or self._inputs.parameters) and first.work > self._solver.steps_left:
                raise NoProof(Obstacle.TOO_LARGE)
            with holding_terms():
                return self._within_growing_bounds(bounds, first.machine.reached)
        except Halt as halt:
            if halt.status is not Status.UNSUPPORTED:
                raise
            raise NoProof(Obstacle.NO_SYMBOLIC_FORM, halt.message) from None

    def _within_growing_bounds(self, bounds: Bounds, needed: set[Operation]) -> Proof:
        limits: list[str] | None = None
        for bound in _BOUNDS:
            try:
                of_paths = self._prove_each(
                    bounds.trials(bound, self._solver.steps_left / _FEWEST_STEPS_IN_A_RUN), bound
                )
            except NoProof:
                if limits is None:
                    raise
                break
            is_whole = not (of_paths or bounds.has_free_sizes)
            if is_whole or (self._reached and needed <= self._reached):
                limits = [*bounds.in_words(bound), *of_paths]
                if is_whole or bound >= _AMPLE_BOUND:
                    break
                self._solver.most_steps = _SHARE_FOR_HIGHER_BOUNDS * self._effort.proof_steps
        if limits is None:
            raise NoProof(Obstacle.TOO_LARGE)
        limits += _hidden_state(self._source.subject, self._result.subject)
        return self._proof(limits + self._limits_on_overlap(bounds, may_go_through=not limits))

    def _proof(self, limits: list[str]) -> Proof:
        finite = "finite " if self._effort.finite else ""
        *others, last = limits or [""]
        listed = f"{', '.join(others)} and {last}" if others else last
        claim = f"for all {finite}data with {listed}" if limits else f"for every {finite}input"
        if self._has_reordered:
            claim += ", as polynomials: the order of sums and the sign of zero may differ"
        return Proof(Evidence.BOUNDED if limits else Evidence.PROVED, claim, not self._has_reordered)

    def _limits_on_overlap(self, bounds: Bounds, *, may_go_through: bool) -> list[str]:
        overlaps = every_overlap(self._source.subject, self._written, self._inputs) if self._effort.alias else []
        if overlaps == []:
            return []
        if overlaps and may_go_through and len(overlaps) * _FEWEST_STEPS_IN_A_RUN < self._solver.steps_left:
            (trial,) = bounds.trials(0, 1)
            try:
                if not self._prove_each([trial._replace(overlap=overlap) for overlap in overlaps], _BOUNDS[0]):
                    return []
            except NoProof:
                pass
        return ["memref arguments that do not overlap"]

    def _prove_each(self, trials: Iterable[Trial], bound: int) -> list[str]:
        """Give the words for what the paths were kept to."""
        bounded: set[str] = set()
        has_cut_a_loop = False
        pending, steps = [trial for trial in trials if trial not in self._finished], self._solver.steps_left
        # In this order the first few show what they will all cost, so a proof that is too large ends early.
        random.Random(0).shuffle(pending)
        for done, trial in enumerate(pending):
            if done >= _TRIALS_TO_GO_BY and (steps - self._solver.steps_left) / done * len(pending) > _OVERRUN * steps:
                raise NoProof(Obstacle.TOO_LARGE)
            paths = list(explore(self._solver, bound, functools.partial(self._prove_path, trial)))
            bounded.update(name for path in paths for name, _ in path.bounded)
            has_cut_a_loop |= any(path.has_cut_a_loop for path in paths)
            if not any(path.bounded or path.has_cut_a_loop for path in paths):
                self._finished.add(trial)
        words = [f"the indices and sizes in {', '.join(sorted(bounded))} from 0 to {bound}"] if bounded else []
        return words + [f"up to {bound} trips of each loop that its data ends"] * has_cut_a_loop

    def _prove_path(self, trial: Trial, path: Path) -> None:
        run = self._source.run(trial._replace(path=path), self._effort.proof_steps)
        if not isinstance(run, DefinedRun):
            if isinstance(run.fault, Exhausted):
                raise NoProof(Obstacle.TOO_LARGE)
            return
        if not self._result.takes(run):
            raise NoProof(Obstacle.NO_SYMBOLIC_FORM, "overlap under another layout")
        obligations = Obligations(self._source.subject, path, run.machine)
        violation = self._violation(run, obligations)
        if self._effort.sizes_fit_vectors and self._result.has_cut_a_mask:
            return
        if violation is not FALSE and (model := path.model_with(violation)) is not None:
            terms = within([path.condition, violation])
            is_approximate = any(smtlib.is_open(term) or smtlib.is_uninterpreted(term) for term in terms)
            # Text that has terms in it is compared as it stands, and so are the calls that a parallel loop makes.
            is_certain = not (
                is_approximate or run.behaviour.printed or any(call.loops for call in run.behaviour.calls)
            )
            raise Counterexample(self._inputs.with_values(trial, model), is_certain=is_certain)
        if obligations.has_unlike_floats and (model := path.model_with()) is not None:
            raise Counterexample(self._inputs.with_values(trial, model), is_certain=False)
        self._has_reordered |= obligations.has_reordered
        if all(
            number
            for number, parameter in zip(trial.numbers, self._inputs.parameters, strict=True)
            if parameter.is_size
        ):
            self._reached |= run.machine.reached

    def _violation(self, run: DefinedRun, obligations: Obligations) -> Term:
        """The condition under which no reading of the result's signature agrees with the source."""
        try:
            readings = self._result.run(run, self._effort.proof_steps)
        except Misbehaved:
            return TRUE
        except Exhausted:
            raise NoProof(Obstacle.TOO_LARGE) from None
        obligations.require_no_new_flags(self._result.machine)
        self._written.update(run.behaviour.written, readings[0].written)
        violation = TRUE
        for reading in readings:
            if violation is not FALSE and not broken_ownership(self._result, run.behaviour, reading):
                violation &= obligations.violation(run.behaviour, reading)
        return violation


def _require_symbolic_form(subject: Subject) -> None:
    """Rule out what would compute with terms and not fail, and the inputs that cannot all be gone through."""
    if "complex<" in subject.text:
        raise NoProof(Obstacle.NO_SYMBOLIC_FORM, "complex numbers")
    for op in subject.operations:
        if op.registry.is_a_users(op.name):
            raise NoProof(Obstacle.NO_SYMBOLIC_FORM, op.name)
    if any(getattr(type_, "shape", ()) is None for type_ in subject.function.function_type.inputs):
        raise NoProof(Obstacle.NO_SYMBOLIC_FORM, "an unranked argument")
    declared = (subject.symbols[name] for name in subject.declared_functions if not utility_named(name))
    for callee in map(callee_of, (*declared, *subject.events)):
        for type_ in callee.signature.results:
            is_dynamic = isinstance(type_, TensorType) and None in (type_.shape or (None,) * (type_.shape is None))
            if is_dynamic or isinstance(type_, MemRefType) or is_sparse(type_):
                raise NoProof(Obstacle.NO_SYMBOLIC_FORM, "an external function's buffer or dynamic tensor")


def _hidden_state(source: Subject, result: Subject) -> list[str]:
    """One call stands for all calls only if each global may hold anything before it, and is compared after it."""
    in_the_open = {*settable_globals(source)} & {*visible_globals(source)}
    is_whole = in_the_open.issuperset([*source.mutable_globals, *result.mutable_globals])
    return [] if is_whole else ["private globals as they are in a first call"]
