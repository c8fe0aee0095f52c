"""Finding the pass after which a program first gives a wrong result."""

import functools
import itertools
from dataclasses import replace

from testbench.errors import Status
from testbench.judging.agreement import difference
from testbench.judging.definedness import doubt_about, source_on_the_interpreter
from testbench.judging.job_steps import StepJudge
from testbench.judging.reference import AGAINST_THE_REFERENCE, NO_PASS_IS_BLAMED, went_wrong_at_run_time
from testbench.model.case import INTERPRETER, Case, Probes
from testbench.model.outcome import Outcome, Snapshot
from testbench.passes.pipeline import Pipeline
from testbench.running.runner import rerun


def with_culprit(outcome: Outcome) -> Outcome:
    """Blame a pass for what went wrong at run time, unless the program itself is undefined."""
    case, baseline = outcome._case, outcome._baseline
    if case is None or baseline is None or not went_wrong_at_run_time(outcome):
        return outcome
    truth = baseline if case.reference == INTERPRETER else source_on_the_interpreter(case)
    if truth is not baseline and _sides_with(truth, outcome):
        return _with_note(outcome, "the interpreter agrees with this job, so none of its passes is blamed")
    doubt = doubt_about(baseline, truth)
    if doubt and doubt.is_proven:
        reason = f"{NO_PASS_IS_BLAMED}: {doubt.reason}"
        if outcome.message.startswith(AGAINST_THE_REFERENCE):
            return replace(outcome, status=Status.UNSUPPORTED, message=f"{reason}\n{outcome.message}", _baseline=None)
        return replace(_with_note(outcome, reason), _baseline=None)
    if doubt:
        outcome = _with_note(outcome, f"undefined behaviour is not ruled out: {doubt.reason}")
    return _first_wrong_pass(outcome)


def _sides_with(truth: Outcome, outcome: Outcome) -> bool:
    """Whether a job that differs from its reference pipeline gives what the interpreter gives."""
    is_comparable = truth.status is Status.OK and outcome.message.startswith(AGAINST_THE_REFERENCE)
    return is_comparable and difference(outcome, truth) is None


def _with_note(outcome: Outcome, note: str) -> Outcome:
    return replace(outcome, message=f"{outcome.message}\n{note}")


def _first_wrong_pass(outcome: Outcome) -> Outcome:
    assert outcome._case
    steps, traced = _trace_changing_steps(outcome._case)
    judge = StepJudge(outcome)
    not_run: dict[int, str] = {} if steps else {0: f"every step: {traced.message}"}
    blamed, note = None, ""
    for position in range(1, len(steps)):
        judged = judge.judge(steps[position], steps[position - 1])
        if isinstance(judged, str):
            not_run[position] = f"{steps[position].name}: {judged}"
        elif judged.status is not Status.OK:
            blamed = position
            if judged.status is Status.UNDEFINED:
                note = f"the source is defined, and after {steps[position].name} it is not: {_fault_of(judged)}"
            break
    if found := _source_of_open_question(outcome, steps, blamed):
        blamed, question = found
        note = f"{steps[blamed].name} brought in something that MLIR does not define: {question}"
    if blamed is None:
        return replace(outcome, steps_not_run=tuple(not_run.values()))
    return replace(
        _with_note(outcome, note) if note else outcome,
        culprit=steps[blamed].name,
        steps_not_run=tuple(why for position, why in not_run.items() if position < blamed),
        _find_ir_before=functools.partial(str, steps[blamed - 1].ir),
    )


def _fault_of(undefined: Outcome) -> str:
    return f"{undefined.findings[0].kind}: {undefined.findings[0].message}"


def _source_of_open_question(
    outcome: Outcome, steps: list[Snapshot], first_wrong: int | None
) -> tuple[int, str] | None:
    """The position of the step that relies on what MLIR's documents leave open, and the interpreter's words for that.

    The interpreter and the lowering may answer such a question differently. Then the IR looks right for as long as it
    can be interpreted. So the question counts only if it is still there in the last such IR, and the compiled code goes
    wrong from there on.
    """
    if outcome._case is None or outcome._case.reference != INTERPRETER:
        return None
    judge = StepJudge(outcome)
    if first_wrong is not None and isinstance(judge.interpreted(steps[first_wrong], is_strict=False), Outcome):
        return None
    found: tuple[int, str] | None = None
    for position in reversed(range(1, first_wrong or len(steps))):
        strict = judge.interpreted(steps[position], is_strict=True)
        if isinstance(strict, str):
            continue
        # The sparsifier's own code writes the values of a tensor in place, which its dialect forbids.
        if strict.status is not Status.UNDEFINED or strict.findings[0].kind == "input-written":
            break
        if found and found[1] != _fault_of(strict):
            break
        if not found and first_wrong is None and not judge.is_wrong_once_compiled(steps[position]):
            break
        found = position, _fault_of(strict)
    return found


def goes_wrong_in(outcome: Outcome, name: str, first_passes: Pipeline) -> bool:
    """Whether the pass `name` is where the result goes wrong. Only the job's `first_passes` are looked at.

    This is mostly quicker than `with_culprit`, because it starts with the steps around those of that pass.
    """
    assert outcome._case
    case = replace(outcome._case, pipeline=first_passes)
    steps, _ = _trace_changing_steps(case)
    judge = StepJudge(outcome)
    for position, (before, step) in enumerate(itertools.pairwise(steps), start=1):
        if step.name != name:
            continue
        judged = judge.judge(step, before)
        if isinstance(judged, Outcome) and judged.status is not Status.OK:
            return _ends_right(judge, steps[:position])
    # A step that relies on an open question looks right by itself.
    may_look_right = case.reference == INTERPRETER and any(step.name == name for step in steps)
    return may_look_right and _first_wrong_pass(replace(outcome, _case=case)).culprit == name


def _ends_right(judge: StepJudge, steps: list[Snapshot]) -> bool:
    """Whether the last of these steps that can be judged gives the right result. The input is right by definition."""
    for before, step in reversed(list(itertools.pairwise(steps))):
        judged = judge.judge(step, before)
        if isinstance(judged, Outcome):
            return judged.status is Status.OK
    return True


def _trace_changing_steps(case: Case) -> tuple[list[Snapshot], Outcome]:
    """Trace the job's passes. Return the steps that changed the IR, and the Outcome of the traced job."""
    traced = rerun(case.compile_only(probes=Probes(trace=True)))
    return [step for step in traced._snapshots if step.changed], traced
