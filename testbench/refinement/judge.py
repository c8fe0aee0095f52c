"""The verdict on one function, from as many inputs as the effort allows."""

import functools
import itertools
import math
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from typing import Any

from testbench.errors import Halt, Status, unsupported
from testbench.interpret.faults import Exhausted, Undefined
from testbench.interpret.own.converting import to_plain
from testbench.interpret.program import Operation
from testbench.model.comparison import Compare, Observed, Trial
from testbench.model.fingerprint import first_error
from testbench.model.verdict import EarlyVerdict, Judgement, Reason, Verdict
from testbench.refinement.aliasing import overlaps_to_try
from testbench.refinement.behaviour import new_machine
from testbench.refinement.comparison import compared, compared_observation, is_tame
from testbench.refinement.damage import require_every_result, require_same_globals
from testbench.refinement.inputs import as_dense
from testbench.refinement.ownership import OwnershipRules
from testbench.refinement.result import InterpretedResult, Result
from testbench.refinement.showing import shown_input
from testbench.refinement.source import DefinedRun, InterpretedSource, StoppedRun
from testbench.refinement.subject import Lacks, Subject
from testbench.refinement.trials import (
    exact_trials,
    extreme_runs,
    first_run,
    rounding_trials,
    simpler,
    smaller_run,
    varied_runs,
)

# A function gets this many inputs, however much work they take.
_FEWEST_INPUTS = 3
# For each input that was asked for, this many may turn out to be undefined.
_ATTEMPTS_FOR_AN_INPUT = 3
_MOST_SIMPLIFICATIONS = 40
_MOST_INPUTS_TO_ALIAS = 3
_ROUNDING_OPERATIONS = {"arith.addf", "arith.subf", "arith.mulf", "arith.divf", "math.fma"}
# A result that runs element by element takes fewer than this many steps for each element of the source's work.
_STEPS_FOR_AN_ELEMENT = 20


class Judge:
    def __init__(
        self,
        source: Subject,
        result: Subject,
        request: Compare,
        on_jit: Callable[[OwnershipRules | None], Result],
        place_of: Callable[[Operation | None], str],
        given: InterpretedSource | None = None,
    ) -> None:
        """`on_jit` compiles the result, and `place_of` gives the file and the line of an operation in the source.

        `given` is the source with the user's own input, if that is the one to compare on.
        """
        self._given = given
        self._subjects = source, result
        self._is_unchanged = source.is_same_as(result)
        self._request = request
        self._effort = request.effort
        self._rules = None if given or self._is_unchanged else OwnershipRules(source, result, request.freeing)
        self._on_jit = functools.partial(on_jit, self._rules)
        self._place_of = place_of
        self._agreed = 0
        # Of the inputs that agreed, the first that reached the most operations, with their number.
        self._widest: tuple[int, Trial] | None = None
        # Whether an input has agreed in which no size is zero.
        self._has_full_input = False
        # The first difference that proved nothing, and whether one came on an ordinary input.
        self._excused: Judgement | None = None
        self._is_in_doubt = False
        # Whether rounding has hidden anything, so that inputs are needed on which nothing rounds.
        self._has_rounded = self._needs_exact_input = self._has_exact_input = False
        # The operations that ran on inputs which were of no use. An empty input that passes them by proves nothing.
        self._uncompared: set[Operation] = set()
        # A few of the runs that agreed, from which those with arguments that overlap are made.
        self._ordinary: list[tuple[Trial, Collection[int]]] = []
        # The result cannot be run on an input that takes the source this much work.
        self._too_much_work = float("inf")
        # Whether the last input was of no use because of its sizes.
        self._wants_smaller_sizes = False

    def verdict(self) -> Judgement:
        try:
            judgement = self._judge(self._request.only)
        except EarlyVerdict as early:
            judgement = early.judgement
        except Halt as halt:
            if halt.status is not Status.UNSUPPORTED:
                raise
            judgement = Judgement(Reason.CANNOT_RUN, halt.message, detail=first_error(halt.message))
        return replace(judgement, is_unchanged=self._is_unchanged)

    def _judge(self, only: Trial | None) -> Judgement:
        source, result = self._subjects
        require_every_result(source.function, result.function)
        require_same_globals(source, result)
        try:
            self._source = self._given or InterpretedSource(source)
        except Lacks as lack:
            return replace(lack.judgement, reason=Reason.SOURCE_LACKS)
        if self._request.observed:
            return self._on_observation(self._request.observed)
        self._result = self._executor()
        return replace(self._on_inputs(only), ran_on_jit=not isinstance(self._result, InterpretedResult))

    def _on_observation(self, observed: Observed) -> Judgement:
        (source, result), most_steps = self._subjects, self._effort.steps_in_a_run
        step = None if result.program is source.program else InterpretedResult(source, result, None, is_strict=False)
        run = self._source.run(Trial(), most_steps)
        if isinstance(run, StoppedRun):
            return self._without_a_defined_run(run)
        return compared_observation(self._source, observed, step, run, most_steps)

    def _executor(self) -> Result:
        source, result = self._subjects
        is_lowered = "llvm." in result.text and "llvm." not in source.text
        if result.function.name == "llvm.func" or any(name.startswith("llvm.") for name in result.operation_names):
            return self._on_jit()
        try:
            return InterpretedResult(source, result, self._rules, is_strict=self._request.is_strict)
        except Halt as lack:
            if not (is_lowered or source.is_sparse or self._given):
                raise
            try:
                return self._on_jit()
            except Halt:
                raise lack from None

    def _on_inputs(self, only: Trial | None) -> Judgement:
        stopped: StoppedRun | None = None
        second_best: tuple[DefinedRun, Judgement] | None = None
        for run in self._runs(only):
            if isinstance(run, StoppedRun):
                stopped = stopped or run
                self._note_too_large(run)
            elif found := self._difference_on(run):
                if not self._is_second_best(found):
                    return self._differs(run, found, simplifies=only is None)
                second_best = second_best or (run, found)
            if self._agreed and self._is_unchanged:
                break
        if second_best:
            return self._differs(*second_best, simplifies=only is None)
        lacks_evidence = self._is_in_doubt or (self._needs_exact_input and not self._has_exact_input)
        # Arrays without elements make nearly any program defined, and pass by the code that the first input failed in.
        if stopped and not (self._has_full_input or self._is_unchanged):
            self._uncompared |= stopped.machine.reached
        if self._agreed and not lacks_evidence and self._uncompared <= self._source.reached:
            source = self._source.subject
            has_output = source.function.function_type.results or "print" in source.text
            is_exhaustive = bool(has_output) and not (self._source.inputs.can_vary or source.mutable_globals)
            return Judgement(Reason.NO_DIFFERENCE, self._coverage(), is_exhaustive=is_exhaustive)
        return self._excused or self._without_a_defined_run(stopped)

    def _note_too_large(self, run: StoppedRun) -> None:
        if isinstance(run.fault, Exhausted) and not self._is_unchanged:
            self._uncompared |= run.machine.reached
            self._excused = self._excused or self._without_a_defined_run(run)

    def _is_second_best(self, difference: Judgement) -> bool:
        return self._effort.prefers_wrong_values and difference.reason is Reason.UNDEFINED_RESULT

    def _runs(self, only: Trial | None) -> Iterator[DefinedRun | StoppedRun]:
        source, effort = self._source, self._effort
        if only:
            yield source.run(only, effort.steps_in_a_run)
            return
        constants = tuple(dict.fromkeys(source.subject.constants + self._subjects[1].constants))
        yield (first := first_run(source, effort, constants))
        if not source.inputs.can_vary:
            return
        for largest in (4, 3, 2, 1):
            if self._wants_smaller_sizes and isinstance(smaller := smaller_run(source, first, largest), DefinedRun):
                yield (first := smaller)
        # Each kind of input has a budget of its own, or a long function would only ever get the first kind.
        yield from self._within_effort(extreme_runs(source, first, effort), effort.trials)
        yield from self._within_effort(varied_runs(source, first, effort), effort.trials)
        widest = self._widest[1] if self._widest else first.trial
        if source.subject.operation_names & _ROUNDING_OPERATIONS:
            runs = (source.run(trial, effort.steps_in_a_run) for trial in rounding_trials(widest, effort))
            yield from self._within_effort(runs, math.inf)
        # In a narrow type, a long sum can swallow a term and give the same bits without it.
        if self._has_rounded or source.subject.has_arrays_of_narrow_floats:
            yield from (source.run(trial, effort.steps_in_a_run) for trial in exact_trials(first.trial))
        if effort.alias:
            yield from self._runs_with_aliases()

    @property
    def _steps(self) -> float:
        """The work that both sides have done so far, which every budget is measured in."""
        return self._source.steps + self._result.steps

    def _within_effort(
        self, runs: Iterator[DefinedRun | StoppedRun], most_agreed: float
    ) -> Iterator[DefinedRun | StoppedRun]:
        effort = self._effort
        most_steps = self._steps + effort.total_steps
        for attempts in range(1, effort.trials * _ATTEMPTS_FOR_AN_INPUT):
            has_had_enough = self._steps > most_steps and attempts >= _FEWEST_INPUTS
            if self._agreed >= most_agreed or has_had_enough or not (run := next(runs, None)):
                return
            yield run

    def _runs_with_aliases(self) -> Iterator[DefinedRun | StoppedRun]:
        """They come last, so that a difference which needs no aliasing is the one that is reported."""
        source, effort, ordinary = self._source, self._effort, self._ordinary[:]
        most_steps = self._steps + effort.total_steps
        overlaps = overlaps_to_try(source.subject, {position for _, written in ordinary for position in written})
        for number, (overlap, (trial, _)) in enumerate(itertools.product(overlaps, ordinary)):
            has_tried_each_pair = any(start for _, start in overlap)
            if has_tried_each_pair and (number >= effort.trials or self._steps > most_steps):
                return
            yield source.run(trial._replace(overlap=overlap), effort.steps_in_a_run)

    def _difference_on(self, run: DefinedRun) -> Judgement | None:
        """Compare on one input. Whatever comes of it but a proven difference is noted for the verdict."""
        work = run.work
        self._wants_smaller_sizes = work >= self._too_much_work
        if self._wants_smaller_sizes or not self._result.takes(run):
            return None
        self._uncompared |= run.machine.reached
        outcome = compared(self._source, self._result, run, self._effort.steps_in_a_run)
        if outcome.reason in (Reason.TOO_LARGE, Reason.ENDLESS) and self._has_moved_to_jit():
            if not self._result.takes(run):
                return None
            outcome = compared(self._source, self._result, run, self._effort.steps_in_a_run)
        if outcome.is_fault and self._breaks_a_promise():
            message = "its sizes are larger than the script's vector sizes"
            self._excused = self._excused or Judgement(Reason.UNDEFINED_SOURCE, message)
            self._wants_smaller_sizes = True
            return None
        if outcome.is_fault:
            return outcome
        self._has_rounded |= outcome.has_rounded or outcome.reason is Reason.ROOM_FOR_ROUNDING
        if outcome.verdict is Verdict.AGREES:
            self._note_agreement(run)
        elif outcome.reason is Reason.ROOM_FOR_ROUNDING:
            self._excused, self._needs_exact_input = self._excused or outcome, self._needs_exact_input or is_tame(run)
        elif outcome.reason is Reason.TOO_LARGE:
            if work * _STEPS_FOR_AN_ELEMENT < self._effort.steps_in_a_run:
                lines = [f"{outcome.message}, so it may never end", *shown_input(self._source.subject, run)]
                raise EarlyVerdict(Reason.TOO_LARGE, "\n".join(lines))
            self._too_much_work, self._excused = work / 2, self._excused or outcome
            self._result.steps, self._wants_smaller_sizes = 0, True
        else:
            self._excused = outcome if is_tame(run) else self._excused or outcome
            self._is_in_doubt |= is_tame(run)
        return None

    def _note_agreement(self, run: DefinedRun) -> None:
        self._agreed += 1
        if not self._widest or len(run.machine.reached) > self._widest[0]:
            self._widest = len(run.machine.reached), run.trial
        self._has_exact_input |= run.trial.density is not None
        numbers = list(zip(run.trial.numbers, self._source.inputs.parameters, strict=False))
        self._has_full_input |= all(one for one, kind in numbers if kind.is_size)
        # Aliasing shows where indices coincide, and in code that the first input does not reach.
        integers = [one for one, kind in numbers if not kind.is_size]
        is_new = not self._source.reached.issuperset(run.machine.reached) or (len(integers) > 1 and not any(integers))
        if is_new and len(self._ordinary) < _MOST_INPUTS_TO_ALIAS:
            self._ordinary.append((run.trial, run.behaviour.written))
        self._source.reached |= run.machine.reached

    def _breaks_a_promise(self) -> bool:
        """Whether the input that was just compared is one that the user's transform script rules out."""
        return self._effort.sizes_fit_vectors and self._result.has_cut_a_mask

    def _has_moved_to_jit(self) -> bool:
        """A result with long loops is too slow to interpret, and may still be compiled."""
        if not isinstance(self._result, InterpretedResult) or self._excused:
            return False
        # Compiled code would not show a race.
        if self._subjects[1].operation_names & {"scf.parallel", "scf.forall", "affine.parallel"}:
            return False
        try:
            self._result = self._on_jit()
        except Halt:
            return False
        return True

    def _differs(self, run: DefinedRun, found: Judgement, *, simplifies: bool) -> Judgement:
        attempts = itertools.count(1)
        most_steps = self._steps + self._effort.total_steps
        candidates = simpler(run.trial) if simplifies and found.reason is not Reason.ENDLESS else iter(())
        while (trial := next(candidates, None)) and next(attempts) <= _MOST_SIMPLIFICATIONS:
            other = self._source.run(trial, self._effort.steps_in_a_run)
            if isinstance(other, DefinedRun) and self._result.takes(other):
                outcome = compared(self._source, self._result, other, self._effort.steps_in_a_run)
                is_worse = self._is_second_best(outcome) and not self._is_second_best(found)
                if outcome.is_fault and not self._breaks_a_promise() and not is_worse:
                    run, found, candidates = other, outcome, simpler(trial)
            if self._steps > most_steps:
                break
        if objection := self._result.objection_to(self._source, run):
            return Judgement(Reason.INCONCLUSIVE, f"{found.message}\nbut {objection}")
        message = "\n".join([found.message, *shown_input(self._source.subject, run)])
        return replace(found, message=message, witness=run.trial, arguments=self._arguments(run.trial))

    def _coverage(self) -> str:
        if self._is_unchanged:
            return "unchanged, and run on 1 input"
        message = f"on {self._agreed} input{'s' if self._agreed > 1 else ''}"
        operations = self._source.subject.operations
        if unreached := [op for op in operations if op not in self._source.reached and op.results]:
            message += f", none of which reached {self._place_of(unreached[0])}"
        return message

    def _without_a_defined_run(self, stopped: StoppedRun | None) -> Judgement:
        if stopped is None:
            raise unsupported("the source is defined only on inputs that the JIT cannot be given")
        fault = stopped.fault
        if isinstance(fault, Exhausted):
            return Judgement(Reason.TOO_LARGE, f"the source is too large to run, or never ends: {fault}")
        message = f"{self._place_of(fault.at)}: {fault.kind}: {fault.message}"
        return Judgement(Reason.UNDEFINED_SOURCE, message, arguments=self._arguments(stopped.trial))

    def _arguments(self, trial: Trial) -> list[Any] | None:
        """The trial's arguments as plain arrays, or None if they cannot be made, overlap or are the user's own."""
        if self._given or trial.overlap:
            return None
        subject = self._source.subject
        try:
            given = self._source.inputs.make(trial, new_machine(subject, trial)).arguments
        except (Undefined, Exhausted):
            return None
        dense = list(map(as_dense, given))
        return [
            to_plain(data.array, type_)
            for data, type_ in zip(dense, subject.function.function_type.inputs, strict=True)
        ]
