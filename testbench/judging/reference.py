"""Holding a job to what its reference gives: another pipeline, or the source on the interpreter."""

import itertools
from collections.abc import Iterable
from dataclasses import replace

from testbench.errors import Status, UsageError
from testbench.judging.agreement import between_globals, between_runs, difference
from testbench.judging.calls import with_its_globals
from testbench.model.budget import Budget
from testbench.model.case import INTERPRETER, Case, Probes
from testbench.model.findings import POISON, MemoryProbes
from testbench.model.outcome import Outcome
from testbench.model.verdict import Judgement, Reason, Verdict
from testbench.passes.pipeline import Pipeline
from testbench.running.interpreting import interpreted
from testbench.running.runner import held_to_budget, rerun, with_other_fills

# This differs from the poison of the job under test, so a result that depends on fresh memory differs on every run.
_REFERENCE_FILL = 0x43
NO_PASS_IS_BLAMED = "the program has undefined behaviour, so no pass is blamed"


def verdict(case: Case, baseline: Outcome | None = None) -> Outcome:
    """Run a Case and, if it has a reference, compare the result with what that gives.

    `baseline` is the reference's Outcome, if the caller has it already. This does not search for the culprit of a wrong
    result, which takes a job for each pass.
    """
    if case.reference is None:
        return rerun(case)
    return held_to_budget(_against_reference(replace(case, budget=Budget()), baseline), case.budget)


def _against_reference(case: Case, baseline: Outcome | None) -> Outcome:
    chosen_fill = case.probes.memory.fill
    fill = POISON if chosen_fill is None else chosen_fill
    outcome = rerun(case.with_memory(fill=fill, reads_globals=case.reference != INTERPRETER))
    if not (outcome.status is Status.OK or went_wrong_at_run_time(outcome)):
        return outcome
    if baseline is None:
        baseline = _interpreted_source(case, outcome) if case.reference == INTERPRETER else run_reference_pipeline(case)
    if baseline.status is Status.OK:
        runs = itertools.chain([outcome], with_other_fills(outcome) if chosen_fill is None else ())
        return _first_wrong(runs, baseline)
    if case.reference == INTERPRETER and baseline.status is Status.UNDEFINED:
        return _as_undefined(outcome, baseline)
    return _unjudged(
        outcome, baseline, "the interpreter" if case.reference == INTERPRETER else "the reference pipeline"
    )


def run_reference_pipeline(case: Case) -> Outcome:
    assert isinstance(case.reference, Pipeline)
    probes = Probes(memory=MemoryProbes(fill=_REFERENCE_FILL, reads_globals=True))
    try:
        return rerun(replace(case, pipeline=case.reference, reference=None, budget=Budget(), probes=probes))
    except UsageError as mistake:
        raise type(mistake)(f"the reference pipeline: {mistake}") from None


def _interpreted_source(case: Case, outcome: Outcome) -> Outcome:
    """The source's Outcome on the interpreter.

    What MLIR's documents leave open is taken for undefined, so that it gets no pass blamed. But it is no reason to
    fail a job that gives the result of the most natural reading.
    """
    strict = interpreted(case, is_strict=True)
    if strict.status is Status.UNDEFINED and outcome.status is Status.OK:
        lenient = interpreted(case, is_strict=False)
        if lenient.status is Status.OK and difference(outcome, lenient) is None:
            return lenient
    return strict


def _as_undefined(outcome: Outcome, baseline: Outcome) -> Outcome:
    """The verdict on a job whose source is undefined on its input, whatever the compiled code made of that."""
    message = f"{NO_PASS_IS_BLAMED}:\n{baseline.message}"
    judged = Judgement(Reason.UNDEFINED_SOURCE, baseline.message)
    undefined = replace(outcome, status=Status.UNDEFINED, phase="run", message=message, _judgement=judged)
    return replace(undefined, findings=baseline.findings, stack="")


def _unjudged(outcome: Outcome, baseline: Outcome, judge: str) -> Outcome:
    """The verdict on a job whose reference failed. A failure of its own stands, and success proves nothing."""
    reason = f"{judge} ends as {baseline._headline()}, so it is no judge:\n{baseline.message}"
    if outcome.status is not Status.OK:
        return replace(outcome, message=f"{outcome.message}\n{reason}")
    status = Status.INTERNAL_ERROR if baseline.status is Status.INTERNAL_ERROR else Status.UNSUPPORTED
    return replace(outcome, status=status, phase="check", message=reason)


def went_wrong_at_run_time(outcome: Outcome) -> bool:
    return outcome.phase in ("run", "check") and (outcome.status.is_fault or outcome.status is Status.UNDEFINED)


def _first_wrong(runs: Iterable[Outcome], baseline: Outcome) -> Outcome:
    """The verdict on the first run that fails or differs from the baseline, or on the last run if none does."""
    for outcome in runs:
        held = held_to(outcome, baseline)
        if held.status is not Status.OK:
            return held
    globals_ = with_its_globals(held, baseline)
    if globals_ is None and not baseline._has_output:
        raise UsageError("the entry neither returns nor prints anything, so the reference would check nothing")
    if globals_ is None:
        return held
    is_decided = baseline._is_the_source_itself or globals_.is_compared
    return _with_judgement(held, globals_ if is_decided else between_globals(held, baseline))


def held_to(outcome: Outcome, baseline: Outcome) -> Outcome:
    """The Outcome after a comparison with the baseline: a mismatch if they differ. A failure stays as it is."""
    outcome = replace(outcome, _baseline=baseline)
    if outcome.status is not Status.OK:
        return outcome
    return _with_judgement(replace(outcome, phase="check"), between_runs(outcome, baseline, source=baseline))


def _with_judgement(outcome: Outcome, judged: Judgement) -> Outcome:
    if judged.verdict is Verdict.AGREES:
        return outcome
    if judged.verdict is Verdict.UNDEFINED:
        return unblamed(outcome, judged)
    against = "against the reference, " if judged.is_fault else "the comparison with the reference is undecided: "
    held = replace(outcome, status=judged.reason.status, message=against + judged.message, _judgement=judged)
    return held if judged.is_fault else replace(held, _baseline=None)


def unblamed(outcome: Outcome, undefined: Judgement, heading: str = NO_PASS_IS_BLAMED) -> Outcome:
    """The verdict on a job whose source may be undefined. A failure of its own stands, and its values prove nothing."""
    reason = f"{heading}: {undefined.message}"
    if outcome.status is Status.OK or outcome._differs:
        outcome = replace(outcome, status=Status.UNSUPPORTED, message=f"{reason}\n{outcome.message}".strip())
    else:
        outcome = replace(outcome, message=f"{outcome.message}\n{reason}")
    return replace(outcome, _baseline=None, _judgement=undefined)
