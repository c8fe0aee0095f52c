"""The order in which a function's inputs are tried, and how many there are of each kind."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator

from testbench.interpret.faults import Undefined
from testbench.model.comparison import AskSolver, Effort, Trial
from testbench.refinement import trials
from testbench.refinement.aliasing import overlaps_to_try
from testbench.refinement.coverage import Coverage
from testbench.refinement.fitting import proposed_trials
from testbench.refinement.search import defined_near
from testbench.refinement.source import DefinedRun, InterpretedSource, Run, StoppedRun
from testbench.refinement.subject import Subject

# A function gets this many inputs, however much work they take.
_FEWEST_INPUTS = 3
# For each input that was asked for, this many may turn out to be undefined.
_ATTEMPTS_FOR_AN_INPUT = 3
_RUNS_FOR_A_REPAIR = 20
_ROUNDING_OPERATIONS = {"arith.addf", "arith.subf", "arith.mulf", "arith.divf", "math.fma"}


class Schedule:
    """Each run is made only when the one before it has been judged, since it depends on what came of those."""

    def __init__(
        self,
        source: InterpretedSource,
        result: Subject,
        effort: Effort,
        coverage: Coverage,
        steps: Callable[[], float],
        ask: AskSolver,
    ) -> None:
        """`steps` gives the work that both sides have done so far, in which every budget is measured."""
        self._source, self._result, self._effort, self._coverage, self._steps = source, result, effort, coverage, steps
        self._ask = ask
        # The judge sets this to whether the last input was of no use because of its sizes.
        self.wants_smaller_sizes = False

    def runs(self) -> Iterator[Run]:
        source, effort, coverage = self._source, self._effort, self._coverage
        constants = tuple(dict.fromkeys(source.subject.constants + self._result.constants))
        first = trials.first_run(source, effort, constants)
        yield (first := self._with_the_solvers_help(first) if isinstance(first, StoppedRun) else first)
        for largest in (4, 3, 2, 1):
            is_wanted = self.wants_smaller_sizes and source.inputs.can_vary
            if is_wanted and isinstance(smaller := trials.smaller_run(source, first, largest), DefinedRun):
                yield (first := smaller)
        if coverage.widest and self._result.has_parallel_loops:
            yield from self._runs_of([coverage.widest.trial._replace(reverses_parallel_loops=True, is_extra=True)])
        if not source.inputs.can_vary:
            return
        # Each kind of input has a budget of its own, or a long function would only ever get the first kind.
        yield from self._within_effort(trials.extreme_runs(source, first, effort), effort.trials)
        yield from self._within_effort(trials.varied_runs(source, first, effort), effort.trials)
        widest = (coverage.widest or first).trial
        if any(getattr(type_, "shape", ()) != () for type_ in source.subject.function.function_type.inputs):
            yield from self._runs_of(trials.uniform_trials(widest))
        if any(op.like in _ROUNDING_OPERATIONS for op in source.subject.operations):
            yield from self._within_effort(self._runs_of(trials.rounding_trials(widest, effort)), math.inf)
        # In a narrow type, a long sum can swallow a term and give the same bits without it.
        if coverage.has_rounded or source.subject.has_arrays_of_narrow_floats:
            yield from self._runs_of(trials.exact_trials(first.trial))
        yield from self._large_runs(widest)
        if effort.alias:
            yield from self._runs_with_aliases()

    def _with_the_solvers_help(self, stopped: StoppedRun) -> Run:
        source, effort = self._source, self._effort
        if effort.proof_steps and source.inputs.can_vary and isinstance(stopped.fault, Undefined):
            for trial in proposed_trials(source, stopped.trial, effort, self._ask):
                if isinstance(
                    run := defined_near(source, trial, _RUNS_FOR_A_REPAIR, effort.steps_in_a_run), DefinedRun
                ):
                    return run
        return stopped

    def _runs_of(self, given: Iterable[Trial]) -> Iterator[Run]:
        return (self._source.run(trial, self._effort.steps_in_a_run) for trial in given)

    def _within_effort(self, runs: Iterator[Run], most_agreed: float) -> Iterator[Run]:
        most_steps = self._steps() + self._effort.total_steps
        for attempts in range(1, self._effort.trials * _ATTEMPTS_FOR_AN_INPUT):
            has_had_enough = self._steps() > most_steps and attempts >= _FEWEST_INPUTS
            if self._coverage.agreed >= most_agreed or has_had_enough or not (run := next(runs, None)):
                return
            yield run

    def _large_runs(self, ordinary: Trial) -> Iterator[Run]:
        most_steps = self._steps() + self._effort.large_input_steps
        for trial in trials.large_trials(self._source, self._result, ordinary):
            if (steps_left := most_steps - self._steps()) <= 0:
                return
            yield self._source.run(trial, steps_left)

    def _runs_with_aliases(self) -> Iterator[Run]:
        """They come last, so that a difference which needs no aliasing is the one that is reported."""
        ordinary, most_steps = self._coverage.ordinary[:], self._steps() + self._effort.total_steps
        overlaps = overlaps_to_try(self._source.subject, {position for _, written in ordinary for position in written})
        for number, (overlap, (trial, _)) in enumerate(itertools.product(overlaps, ordinary)):
            has_tried_each_pair = any(start for _, start in overlap)
            if has_tried_each_pair and (number >= self._effort.trials or self._steps() > most_steps):
                return
            yield from self._runs_of([trial._replace(overlap=overlap)])
