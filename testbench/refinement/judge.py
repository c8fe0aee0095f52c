"""The verdict on one function, from as many inputs as the effort allows."""

import contextlib
import functools
import itertools
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from testbench.errors import Halt, Status, unsupported
from testbench.interpret.events import label_of
from testbench.interpret.faults import Exhausted, Undefined
from testbench.interpret.own.converting import to_plain
from testbench.interpret.program import Operation
from testbench.model.comparison import AskSolver, Compare, Observed, Trial
from testbench.model.fingerprint import first_error
from testbench.model.verdict import EarlyVerdict, Evidence, Judgement, Reason, Verdict
from testbench.refinement.behaviour import new_machine
from testbench.refinement.comparison import compared, compared_observation
from testbench.refinement.coverage import Coverage
from testbench.refinement.damage import require_every_result, require_same_globals
from testbench.refinement.inputs import as_dense
from testbench.refinement.ownership import OwnershipRules
from testbench.refinement.proof import Counterexample, Proof, Prover
from testbench.refinement.result import InterpretedResult, Result
from testbench.refinement.schedule import Schedule
from testbench.refinement.showing import shown_input
from testbench.refinement.source import DefinedRun, InterpretedSource, Run, StoppedRun
from testbench.refinement.subject import Lacks, Subject
from testbench.refinement.trials import simpler
from testbench.solving.solver import NoProof, Obstacle

_INPUTS_BEFORE_A_PROOF = 8
_MOST_SIMPLIFICATIONS = 40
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
        ask: AskSolver,
        given: InterpretedSource | None = None,
    ) -> None:
        """`on_jit` compiles the result, and `place_of` gives the file and the line of an operation in the source.

        `given` is the source with the user's own input, if that is the one to compare on.
        """
        self._given, self._ask = given, ask
        # What has come of the attempt at a proof, once there has been one.
        self._proof: Proof | NoProof | None = None
        self._subjects = source, result
        self._is_unchanged = source.is_same_as(result) and not request.is_changed
        self._request = request
        self._effort = request.effort
        self._rules = None if given or self._is_unchanged else OwnershipRules(source, result, request.freeing)
        self._on_jit = functools.partial(on_jit, self._rules)
        self._place_of = place_of
        # The result cannot be run on an input that takes the source this much work.
        self._too_much_work = float("inf")

    def verdict(self) -> Judgement:
        try:
            judgement = self._judge(self._request.only)
        except EarlyVerdict as early:
            judgement = early.judgement
        except Halt as halt:
            if halt.status is not Status.UNSUPPORTED:
                raise
            judgement = Judgement(Reason.CANNOT_RUN, halt.message, detail=first_error(halt.message))
        if self._given is None and (events := self._subjects[0].events):
            names = tuple(dict.fromkeys(op.name for op in events))
            judgement = replace(_unless_an_event_was_folded(judgement, *self._subjects), unknown_operations=names)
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
        try:
            self._result: Result = InterpretedResult(source, result, self._rules, is_strict=self._request.is_strict)
            judgement = self._on_inputs(only)
        except Halt as lack:
            self._result = self._compiled_for_want_of(lack)
            judgement = self._on_inputs(only)
        if judgement.reason is Reason.TOO_LARGE and self._effort.steps_as_a_last_resort > self._effort.steps_in_a_run:
            steps = self._effort.steps_as_a_last_resort
            self._effort = self._effort._replace(steps_in_a_run=steps, trials=1, total_steps=0, large_input_steps=0)
            self._too_much_work = float("inf")
            return self._judge(only)
        return replace(judgement, ran_on_jit=not isinstance(self._result, InterpretedResult))

    def _on_observation(self, observed: Observed) -> Judgement:
        (source, result), most_steps = self._subjects, self._effort.steps_in_a_run
        step = None if result.program is source.program else InterpretedResult(source, result, None, is_strict=False)
        run = self._source.run(Trial(), most_steps)
        if isinstance(run, StoppedRun):
            return self._without_a_defined_run(run)
        return compared_observation(self._source, observed, step, run, most_steps)

    def _compiled_for_want_of(self, lack: Halt) -> Result:
        """The result on the JIT, if a lowering has brought in what the interpreter lacks. Else it raises `lack`."""
        source, result = self._subjects
        is_lowered = '"llvm.' in result.text and '"llvm.' not in source.text
        has_run = hasattr(self, "_result")
        is_worth_a_try = is_lowered or (not has_run and (source.is_sparse or self._given))
        if (
            lack.status is not Status.UNSUPPORTED
            or not is_worth_a_try
            or (has_run and not isinstance(self._result, InterpretedResult))
        ):
            raise lack
        try:
            return self._on_jit()
        except Halt:
            if '"llvm.' in result.text:
                raise
            raise lack from None

    def _on_inputs(self, only: Trial | None) -> Judgement:
        source, effort = self._source, self._effort
        self._coverage = coverage = Coverage(source)
        self._proof = None
        self._schedule = Schedule(source, self._subjects[1], effort, coverage, self._steps, self._ask)
        stopped: StoppedRun | None = None
        second_best: tuple[DefinedRun, Judgement] | None = None
        for run in [source.run(only, effort.steps_for(only))] if only else self._runs():
            if isinstance(run, StoppedRun):
                stopped = stopped or (None if run.trial.is_extra else run)
                self._note_too_large(run)
            elif found := self._difference_on(run):
                if not self._is_second_best(run, found):
                    return self._differs(run, found, simplifies=only is None)
                second_best = second_best or (run, found)
            if coverage.agreed and self._is_unchanged:
                break
        if second_best:
            return self._differs(*second_best, simplifies=only is None)
        # Arrays without elements make nearly any program defined, and pass by the code that the first input failed in.
        if stopped and not (coverage.has_full_input or self._is_unchanged):
            coverage.attempted |= stopped.machine.reached
        return self._agreement() if coverage.is_enough else coverage.excuse or self._without_a_defined_run(stopped)

    def _runs(self) -> Iterator[Run]:
        """A few inputs find most faults sooner than a proof does, and a proof to the last bit leaves none to find."""
        for run in self._schedule.runs():
            yield run
            if self._proof is None and self._coverage.agreed >= _INPUTS_BEFORE_A_PROOF:
                yield from self._counterexamples()
                if self._is_proved_to_the_bit and self._coverage.is_enough:
                    return
        if self._proof is None and self._coverage.first:
            yield from self._counterexamples()

    @property
    def _is_proved_to_the_bit(self) -> bool:
        return isinstance(self._proof, Proof) and self._proof.evidence is Evidence.PROVED and self._proof.is_exact

    def _counterexamples(self) -> Iterator[Run]:
        """Try a proof. If it ends in an input, yield the run on that."""
        assert self._coverage.first
        try:
            if not self._effort.proof_steps or not isinstance(self._result, InterpretedResult):
                raise NoProof(Obstacle.COMPILED if self._effort.proof_steps else Obstacle.SWITCHED_OFF)
            with self._uncounted():
                prover = Prover(self._source, self._result, self._effort, self._ask)
                self._proof = prover.prove(self._coverage.first)
        except NoProof as obstacle:
            self._proof = obstacle
        except Counterexample as found:
            self._proof, run = (
                NoProof(Obstacle.NOT_TO_THE_BIT),
                self._source.run(found.trial, self._effort.steps_in_a_run),
            )
            if found.is_certain and not self._may_show_a_difference(run):
                raise Halt(Status.INTERNAL_ERROR, f"a counterexample does not repeat: {found.trial}") from None
            yield run

    def _may_show_a_difference(self, run: Run) -> bool:
        if isinstance(run, StoppedRun):
            return isinstance(run.fault, Exhausted)
        outcome = self._compared(run)
        return outcome.verdict is not Verdict.AGREES or outcome.has_rounded

    @contextlib.contextmanager
    def _uncounted(self) -> Iterator[None]:
        """Keep work out of the search's budget, so that it tries the same inputs with and without."""
        steps = self._source.steps, self._result.steps
        try:
            yield
        finally:
            self._source.steps, self._result.steps = steps

    def _agreement(self) -> Judgement:
        source, coverage = self._source.subject, self._coverage
        if (unseen := self._result.unseen) and not (self._is_unchanged or self._request.only):
            return Judgement(Reason.UNSEEN_ON_JIT, f"its values agree on {coverage.agreed} input(s), but {unseen}")
        inputs, detail = f"on {coverage.agreed} input{'s' if coverage.agreed > 1 else ''}", ""
        if unreached := [op for op in source.operations if op not in coverage.reached and op.results]:
            inputs += f", none of which reached {self._place_of(unreached[0])}"
        if self._is_unchanged:
            evidence, message = Evidence.UNCHANGED, "unchanged, and run on 1 input"
        elif isinstance(self._proof, Proof):
            evidence, message = self._proof.evidence, f"proved {self._proof.claim}; run {inputs}"
        elif self._proof:
            evidence, message, detail = (
                Evidence.TESTED,
                f"{inputs}; not proved, because {self._proof}",
                self._proof.obstacle.value,
            )
        else:
            evidence, message = Evidence.TESTED, inputs
        has_output = source.function.function_type.results or "print" in source.text
        is_exhaustive = bool(has_output) and not (self._source.inputs.can_vary or source.mutable_globals)
        return Judgement(Reason.NO_DIFFERENCE, message, evidence=evidence, detail=detail, is_exhaustive=is_exhaustive)

    def _note_too_large(self, run: StoppedRun) -> None:
        if isinstance(run.fault, Exhausted) and not (self._is_unchanged or run.trial.is_extra):
            self._coverage.attempted |= run.machine.reached
            self._coverage.excuse_with(self._without_a_defined_run(run))

    def _is_second_best(self, run: DefinedRun, difference: Judgement) -> bool:
        """Whether to report a difference only if no other is found.

        MLIR lowers a huge mask wrongly, and that one fault would hide every other in a function with a mask. In a
        hunt, so would the many passes that forget that a loop may have no trips.
        """
        is_hard_to_show = difference.reason is Reason.UNDEFINED_RESULT or difference.has_poison
        is_hunted_past = self._effort.prefers_wrong_values and (is_hard_to_show or run.skips_a_loop)
        return run.machine.has_made_a_huge_mask or is_hunted_past

    def _steps(self) -> float:
        """The work that both sides have done so far."""
        return self._source.steps + self._result.steps

    def _compared(self, run: DefinedRun) -> Judgement:
        return compared(self._source, self._result, run, self._effort.steps_for(run.trial))

    def _difference_on(self, run: DefinedRun) -> Judgement | None:
        """Compare on one input. Whatever comes of it but a fault is noted for the verdict."""
        if run.trial.is_extra and not self._request.only:
            return self._fault_on(run)
        coverage, schedule = self._coverage, self._schedule
        schedule.wants_smaller_sizes = run.work >= self._too_much_work
        if schedule.wants_smaller_sizes or not self._result.takes(run):
            return None
        coverage.attempted |= run.machine.reached
        outcome = self._compared(run)
        if outcome.reason in (Reason.TOO_LARGE, Reason.ENDLESS) and self._has_moved_to_jit():
            if not self._result.takes(run):
                return None
            outcome = self._compared(run)
        if outcome.is_fault and self._breaks_a_promise():
            coverage.excuse_with(
                Judgement(Reason.UNDEFINED_SOURCE, "its sizes are larger than the script's vector sizes")
            )
            schedule.wants_smaller_sizes = True
            return None
        if outcome.is_fault:
            return outcome
        if outcome.reason is Reason.TOO_LARGE:
            if run.work * _STEPS_FOR_AN_ELEMENT < self._effort.steps_in_a_run:
                lines = [f"{outcome.message}, so it may never end", *shown_input(self._source.subject, run)]
                raise EarlyVerdict(Reason.TOO_LARGE, "\n".join(lines))
            self._too_much_work, self._result.steps, schedule.wants_smaller_sizes = run.work / 2, 0, True
        coverage.note(run, outcome)
        return None

    def _fault_on(self, run: DefinedRun) -> Judgement | None:
        outcome = self._compared(run) if self._result.takes(run) else None
        return outcome if outcome and outcome.is_fault and not self._breaks_a_promise() else None

    def _breaks_a_promise(self) -> bool:
        """Whether the input that was just compared is one that the user's transform script rules out."""
        return self._effort.sizes_fit_vectors and self._result.has_cut_a_mask

    def _has_moved_to_jit(self) -> bool:
        """A result with long loops is too slow to interpret, and may still be compiled."""
        if not isinstance(self._result, InterpretedResult) or self._coverage.excuse:
            return False
        # Compiled code would not show a race.
        if self._subjects[1].has_parallel_loops:
            return False
        try:
            self._result = self._on_jit()
        except Halt:
            return False
        return True

    def _differs(self, run: DefinedRun, found: Judgement, *, simplifies: bool) -> Judgement:
        attempts = itertools.count(1)
        most_steps = self._steps() + self._effort.total_steps
        candidates = simpler(run.trial) if simplifies and found.reason is not Reason.ENDLESS else iter(())
        while (trial := next(candidates, None)) and next(attempts) <= _MOST_SIMPLIFICATIONS:
            other = self._source.run(trial, self._effort.steps_for(trial))
            if (
                isinstance(other, DefinedRun)
                and (outcome := self._fault_on(other))
                and (self._is_second_best(run, found) or not self._is_second_best(other, outcome))
            ):
                run, found, candidates = other, outcome, simpler(trial)
            if self._steps() > most_steps:
                break
        if objection := self._result.objection_to(self._source, run):
            return Judgement(Reason.INCONCLUSIVE, f"{found.message}\nbut {objection}")
        message = "\n".join([found.message, *shown_input(self._source.subject, run)])
        arguments = self._arguments(run.trial)
        return replace(found, message=message, witness=run.trial, arguments=arguments, skips_a_loop=run.skips_a_loop)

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
        if self._given or trial.overlap or trial.reverses_parallel_loops:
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


def _unless_an_event_was_folded(judgement: Judgement, source: Subject, result: Subject) -> Judgement:
    """A pass that has removed an unknown operation may know what it means, so a difference says nothing of the pass."""
    gone = Counter(map(label_of, source.events)) - Counter(map(label_of, result.events))
    names = [op.name for op in source.events if label_of(op) in gone]
    lowered = next((name for name in names if name not in result.operation_names), None)
    if lowered and judgement.verdict in (Verdict.DIFFERS, Verdict.UNSUPPORTED):
        return Judgement(Reason.SOURCE_LACKS, f"the interpreter has no operation {lowered}", detail=lowered)
    if names and judgement.verdict is Verdict.DIFFERS:
        return Judgement(Reason.INCONCLUSIVE, f"{judgement.message}\nbut the pass may know {names[0]}, and fold it")
    return judgement
