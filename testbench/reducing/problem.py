"""What must stay true of a case while it shrinks."""

import abc
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace

from testbench.errors import Failed, Status, UsageError, unsupported
from testbench.ir.tree import printed_lines
from testbench.judging.blame import with_culprit
from testbench.judging.definedness import source_on_the_interpreter, undefined_by_compiled_runs, with_assertions
from testbench.judging.reference import verdict, went_wrong_at_run_time
from testbench.model.case import INTERPRETER, Case
from testbench.model.outcome import Outcome
from testbench.passes.pipeline import Pipeline, from_steps
from testbench.reducing.blame import Blame, Truth
from testbench.reducing.candidate import Candidate
from testbench.running.interpreting import interpreted
from testbench.running.runner import reprinted, rerun
from testbench.saving.closed import closed

# A candidate may loop for ever, so it gets this many times the input's time, plus some spare seconds.
_SLOWER, _SPARE_SECONDS = 10, 3.0
# Regions may nest only this deep, because the edits recurse and Python's stack is short.
_MAX_NESTING = 100


class Problem(abc.ABC):
    """A failing Case, and the test of whether a smaller candidate still shows the same fault."""

    case: Case
    # The input's Outcome.
    first: Outcome
    culprit: str | None
    # Whether the fault is a result that differs from a reference's.
    is_judged: bool

    @abc.abstractmethod
    def start(self) -> Candidate:
        """The first candidate."""

    @abc.abstractmethod
    def shows_the_fault(self, candidate: Candidate) -> Outcome | None:
        """The candidate's Outcome if it fails in the way that the input does, or else None."""

    def seen_values(self, candidate: Candidate) -> Mapping[int, Sequence[str]]:
        """What each operation of a candidate gives on the interpreter, as `Outcome._probed.seen_values` has it."""
        return {}

    def case_of(self, candidate: Candidate) -> Case:
        return self.case.with_text(candidate.text, pipeline=from_steps(candidate.steps))


class JobProblem(Problem):
    """A job that fails as it stands, with its own entry and arguments if it has any."""

    def __init__(self, case: Case) -> None:
        started = time.monotonic()
        self.first = _require_reducible(verdict(replace(case, isolate=True, timing=False)))
        case, self.limits = self.first._case, case.limits
        if self.first.status is not Status.TIMEOUT:
            timeout = min(case.limits.timeout, _SLOWER * (time.monotonic() - started) + _SPARE_SECONDS)
            case = replace(case, limits=replace(case.limits, timeout=timeout))
        self.is_judged = self.first._baseline is not None
        self.culprit = with_culprit(self.first).culprit
        self.case = self._simplest_job(case)
        self._symptom = self.first.signature
        # If the interpreter finds the input defined, it must find each candidate so.
        self._truth = Truth.about(self.case) if went_wrong_at_run_time(self.first) else None
        self._judge = self.case.reference
        judged = self._judge_with_the_interpreter_if_it_agrees() if self.is_judged else self.first
        self._blame = Blame(judged, self.culprit) if self.is_judged and self.culprit else None
        self._finding_sites: set[int] | None = None
        self._keeps_assertions = False
        self._faults_of_input: set[tuple[str, int]] | None = None

    def _simplest_job(self, case: Case) -> Case:
        """The Case without the checks and the steps that its fault does not need."""
        if self.first.phase in ("parse", "passes"):
            return case.compile_only()
        case = case.unchecked(reference=case.reference if self.is_judged else None)
        form = closed(replace(self.first, _case=case))
        # With its arguments written into the program, they shrink with it.
        return form.case if form and verdict(form.case).signature == self.first.signature else case

    def _judge_with_the_interpreter_if_it_agrees(self) -> Outcome:
        """Choose the judge of the candidates, and return its verdict on the input.

        A reference pipeline takes a compiled run for each candidate and for each step. The interpreter is much quicker,
        and the pipeline then only has to confirm the candidates that are kept.
        """
        if self._truth and self.case.reference != INTERPRETER and (truth := self._truth.of(self.case)) is not None:
            case = replace(self.case, reference=INTERPRETER)
            outcome = verdict(case, truth)
            is_the_same = outcome.signature == self._symptom and with_culprit(outcome).culprit == self.culprit
            if is_the_same and self._truth.is_shared_by_the_reference(case, truth):
                self._judge = INTERPRETER
                return outcome
        return self.first

    def start(self) -> Candidate:
        """The first candidate: the input as a tree if it fails in that form too, or else as lines of text."""
        plain = Candidate(self.case.source.text, Pipeline(self.case.pipeline)._steps, self.culprit)
        generic = reprinted(self.case, generic=True)
        too_deep_indent = "\n" + "  " * _MAX_NESTING
        if generic and too_deep_indent not in generic:
            candidate = plain.with_generic_text(generic)
            outcome = self._outcome_if_same_symptom(candidate)
            if outcome is not None:
                self._finding_sites = _finding_sites(candidate, outcome)
                is_unguarded = not self.is_judged and self._truth is None and outcome.phase == "run"
                self._keeps_assertions = is_unguarded and self._fails_with_assertions(candidate)
                self._faults_of_input = self._all_faults(candidate) if outcome.findings else None
                return candidate
        if self.is_judged or not self.case.source.is_original_text:
            raise unsupported("the IR nests too deeply, or the fault does not survive the generic form that we edit")
        return plain

    def seen_values(self, candidate: Candidate) -> Mapping[int, Sequence[str]]:
        if self._truth is None:
            return {}
        return interpreted(self.case_of(candidate), is_strict=True, records_values=True)._probed.seen_values or {}

    def shows_the_fault(self, candidate: Candidate) -> Outcome | None:
        outcome = self._outcome_if_same_symptom(candidate)
        if outcome is None or (
            self._finding_sites and _finding_sites(candidate, outcome).isdisjoint(self._finding_sites)
        ):
            return None
        if self.is_judged and self.objection(candidate, outcome):
            return None
        if self._blame and not self._blame.holds_for(outcome):
            return None
        if self._keeps_assertions and not self._fails_with_assertions(candidate):
            return None
        return None if self._gains_a_fault(candidate) else outcome

    def _gains_a_fault(self, candidate: Candidate) -> bool:
        """Whether the candidate has a memory fault that the input lacks, and so would still fail after the fix.

        That happens when a `dealloc` after an overrun is deleted, for example.
        """
        if self._faults_of_input is None:
            return False
        faults = self._all_faults(candidate)
        return faults is None or not faults <= self._faults_of_input

    def _all_faults(self, candidate: Candidate) -> set[tuple[str, int]] | None:
        """The kind and the input line of each memory finding, including those after the first bad access.

        Return None if the candidate cannot run on past its bad accesses.
        """
        outcome = rerun(self.case_of(candidate).unchecked().with_memory(skips_bad_accesses=True))
        if outcome.status is not Status.MEMORY_ERROR:
            return None
        origins = _origins(candidate)
        return {(finding.kind, origins.get(finding.line or 0, 0)) for finding in outcome.findings}

    def _fails_with_assertions(self, candidate: Candidate) -> bool:
        """Whether the fault still shows when each index, divisor and shift is asserted to be valid.

        Without the interpreter or a reference pipeline, that is all we can know about undefined behaviour.
        """
        assert candidate.tree
        checked = candidate.with_tree(with_assertions(candidate.tree))
        return checked.text == candidate.text or self._outcome_if_same_symptom(checked) is not None

    def objection(self, candidate: Candidate, outcome: Outcome) -> str | None:
        """Why the candidate may have undefined behaviour of its own, or None if the checks find none."""
        assert candidate.tree and outcome._baseline is not None
        if self._truth:
            return None
        truth = source_on_the_interpreter(self.case_of(candidate))
        if truth.status in (Status.OK, Status.UNDEFINED):
            return truth.message or None
        undefined = undefined_by_compiled_runs(candidate.tree, candidate.resources, outcome._baseline)
        return undefined.message if undefined else None

    def _outcome_if_same_symptom(self, candidate: Candidate) -> Outcome | None:
        case = replace(self.case_of(candidate), reference=self._judge)
        try:
            truth = self._truth.of(case) if self._truth else None
            if self._truth and truth is None:
                return None
            outcome = verdict(case, truth if self._judge == INTERPRETER else None)
            if outcome.signature != self._symptom or self.is_judged != (outcome._baseline is not None):
                return None
            if self._truth and truth is not None and self._judge != self.case.reference:
                return outcome if self._truth.is_shared_by_the_reference(case, truth) else None
        except UsageError:
            return None
        return outcome


def _require_reducible(outcome: Outcome) -> Outcome:
    """Return the Outcome if it is a failure that can be reduced, and raise an error that says why if not."""
    if outcome.status in (Status.INTERNAL_ERROR, Status.UNSUPPORTED):
        raise Failed(outcome)
    if outcome.status is Status.OK:
        raise UsageError("the input does not fail with this pipeline, so there is nothing to reduce")
    if outcome._is_the_programs_fault:
        raise UsageError(outcome.message)
    if outcome.phase == "check" and outcome._baseline is None:
        if outcome._reference is not None:
            raise UsageError(f"the reference does not give the right result either:\n{outcome.message}")
        raise UsageError("expected values do not hold for a smaller program: give a reference to judge it")
    return outcome


def _finding_sites(candidate: Candidate, outcome: Outcome) -> set[int]:
    """The input lines of the operations that the findings name.

    Deleting any `dealloc` makes a leak, and only the site tells that leak from the original one.
    """
    origins = _origins(candidate) if outcome.findings else {}
    return {origins[finding.line] for finding in outcome.findings if finding.line in origins}


def _origins(candidate: Candidate) -> dict[int, int]:
    """A map from each line of a candidate to the line that its operation had in the input."""
    lines = printed_lines(candidate.tree) if candidate.tree else ()
    return {number: op.origin for number, (_, op) in enumerate(lines, start=1)}
