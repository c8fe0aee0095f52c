"""Blaming a pass for a job that went wrong at run time."""

import contextlib
import functools
import re
from dataclasses import replace

from testbench.errors import Halt, Status, UsageError
from testbench.judging.agreement import difference
from testbench.judging.calls import CallJudge, against_the_source, call_judge, with_its_globals
from testbench.judging.culprit import Culprit, find_culprit
from testbench.judging.definedness import source_on_the_interpreter, undefined_behaviour
from testbench.judging.reference import NO_PASS_IS_BLAMED, held_to, unblamed, went_wrong_at_run_time
from testbench.judging.steps import Steps
from testbench.model.case import INTERPRETER, Case, Probes
from testbench.model.outcome import Outcome
from testbench.model.verdict import Judgement, Reason, Verdict
from testbench.passes.finishing import finishing_pipeline
from testbench.passes.pipeline import Pipeline, reading_in
from testbench.running.runner import rerun
from testbench.toolchain import builds

_NOT_RULED_OUT = "undefined behaviour is not ruled out, so no pass is blamed"
_TO_TENSOR_WITHOUT_RESTRICT = re.compile(r"bufferization\.to_tensor %[\w#]++(?! restrict)")


def with_culprit(outcome: Outcome) -> Outcome:
    """Blame a pass for what went wrong at run time, unless the program itself is undefined."""
    baseline = outcome._baseline
    if baseline is None or not went_wrong_at_run_time(outcome):
        return outcome
    truth = baseline if baseline._is_the_source_itself else source_on_the_interpreter(outcome._case)
    if truth is not baseline and outcome._differs and _sides_with(truth, outcome):
        return _with_note(outcome, "the interpreter agrees with this job, so none of its passes is blamed")
    if doubt := undefined_behaviour(outcome._case, baseline, truth) or _dependence_on_order(outcome, truth):
        if doubt.reason is Reason.CANNOT_RUN:
            return _with_note(outcome, f"{_NOT_RULED_OUT}: {doubt.message}")
        return unblamed(outcome, doubt, NO_PASS_IS_BLAMED if doubt.verdict is Verdict.UNDEFINED else _NOT_RULED_OUT)
    return _with_first_wrong_pass(outcome, outcome._case)


def goes_wrong_in(outcome: Outcome, name: str, first_passes: Pipeline) -> bool:
    """Whether the pass `name` is where the result goes wrong. Only the job's `first_passes` are looked at."""
    return _with_first_wrong_pass(outcome, replace(outcome._case, pipeline=first_passes), name).culprit == name


def _sides_with(truth: Outcome, outcome: Outcome) -> bool:
    """Whether a job that differs from its reference pipeline does what the source does on the interpreter."""
    if truth.status is not Status.OK or difference(outcome, truth):
        return False
    globals_ = with_its_globals(outcome, truth)
    return globals_ is None or globals_.verdict is Verdict.AGREES


def _dependence_on_order(outcome: Outcome, truth: Outcome) -> Judgement | None:
    """The comparison of two results has looked for this already, unless tolerances decided it."""
    if truth.status is not Status.OK or (outcome._differs and not outcome._tolerances):
        return None
    judged = against_the_source(outcome, truth)
    return judged if judged.reason is Reason.ORDER_DEPENDENT else None


def _with_note(outcome: Outcome, note: str) -> Outcome:
    return replace(outcome, message=f"{outcome.message}\n{note}")


def _with_first_wrong_pass(outcome: Outcome, case: Case, suspect: str | None = None) -> Outcome:
    """Search the steps of `case`, which has the job's pipeline or a first part of that."""
    assert outcome._baseline is not None
    steps = Steps(case)
    if steps.failure is not None:
        return replace(outcome, steps_not_run=(f"every step: {steps.failure}",))
    named = [position for position, step in enumerate(steps.changing) if step.name == suspect]
    with contextlib.ExitStack() as stack:
        try:
            call = stack.enter_context(call_judge(outcome, outcome._baseline))
        except Halt:
            call = None
        final = Judgement(Reason.WRONG_VALUES, "", ran_on_jit=not case.interpret)
        suspects = [one for position in named for one in (position, position - 1)]
        found = find_culprit(_StepJudge(outcome, steps, call), range(len(steps.changing)), final, suspects)
        if call and _only_rounds_as_a_right_step_does(outcome, case, call, steps, found):
            return replace(outcome, status=Status.OK, message="", _judgement=None)
    not_run = (f"{steps.changing[position].name}: {why.headline}" for position, why in found.not_run.items())
    outcome = replace(outcome, steps_not_run=tuple(not_run))
    if found.position == len(steps.changing):
        return outcome
    name = steps.changing[found.position].name
    if found.is_open_question:
        outcome = _with_note(outcome, f"{name} brought in something that MLIR does not define: {_fault(found)}")
    elif found.judgement.reason is Reason.UNDEFINED_RESULT:
        outcome = _with_note(outcome, f"the source is defined, and after {name} it is not: {_fault(found)}")
    probed = outcome._probed._replace(find_ir_before=functools.partial(str, steps.ir_before(found.position)))
    return replace(outcome, culprit=name, _probed=probed)


def _fault(found: Culprit) -> str:
    return found.judgement.headline.partition(": ")[2] or found.judgement.headline


def _only_rounds_as_a_right_step_does(
    outcome: Outcome, case: Case, call: CallJudge, steps: Steps, found: Culprit
) -> bool:
    """Whether the job's values lie within the error bounds of the last step that is right.

    A run brings no bounds of its own. If a pass has reordered a sum, the source's bounds may be too tight for it.
    """
    if not (outcome._differs and found.judgement.reason is Reason.WRONG_VALUES and case.reference == INTERPRETER):
        return False
    if case.has_tolerances or call.has_public_globals or not (found.judgement.ran_on_jit or case.interpret):
        return False
    for position in reversed(range(found.last_right + 1)):
        with contextlib.suppress(Halt):
            if (judged := call.run(steps.text(position))).is_compared:
                return judged.verdict is Verdict.AGREES
    return False


class _StepJudge:
    """Judges a job's steps on its input: by the comparison, or where that cannot, by running each as a job."""

    def __init__(self, outcome: Outcome, steps: Steps, call: CallJudge | None) -> None:
        self._outcome, self._case, self._steps = outcome, outcome._case, steps
        is_a_leak = {finding.kind for finding in outcome.findings} == {"leak"}
        # The comparison knows no tolerances, and sees no leaks.
        self._call = None if self._case.has_tolerances or is_a_leak else call

    def __call__(self, position: int, *, is_strict: bool = False) -> Judgement:
        if call := self._call:
            judged = self._steps.judged(position, functools.partial(call.ir, is_strict=is_strict))
            if judged.reason is Reason.CANNOT_RUN and not is_strict:
                judged = self._with_restrict(call, position) or judged
            if judged.reason is Reason.TOO_LARGE and self._outcome.status is Status.TIMEOUT:
                return Judgement(Reason.WRONG_VALUES, judged.message)
            if judged.is_compared or is_strict or self._case.reference == INTERPRETER:
                return judged
        return Judgement(Reason.NO_DIFFERENCE, "") if is_strict else self._as_a_job(position)

    def _with_restrict(self, call: CallJudge, position: int) -> Judgement | None:
        """Halfway through the sparsifier there are `to_tensor`s that bufferization takes only with `restrict`.

        That promise is ours, so it must not get a pass blamed for anything but the very result that the job gave.
        """
        text, count = _TO_TENSOR_WITHOUT_RESTRICT.subn(r"\g<0> restrict", self._steps.changing[position].ir)
        if not count:
            return None
        judged = call.ir(text.encode(), ())
        return judged if judged.verdict is Verdict.AGREES or judged.message == call.run().message else None

    def _as_a_job(self, position: int) -> Judgement:
        """Finish the step's IR with the reference pipeline, or else interpret it, and hold that to the baseline."""
        case, step, baseline = self._checked_case, self._steps.changing[position], self._outcome._baseline
        assert baseline is not None
        finishing = case.reference if isinstance(case.reference, Pipeline) else Pipeline()
        if case.reference == INTERPRETER and "llvm." in step.ir:
            case, finishing = replace(case, interpret=False), finishing_pipeline(step.ir)
        if step.program != builds.locate(case.toolchain) or finishing._first_program:
            finishing = reading_in(step.program) + finishing
        probes = Probes(declared=baseline._probed.declared, memory=case.probes.memory)
        try:
            run = rerun(case.with_text(step.ir, pipeline=finishing, reference=None, probes=probes))
        except UsageError as mistake:
            return Judgement(Reason.CANNOT_RUN, str(mistake).partition(". ")[0])
        held = held_to(run, baseline)
        if held.status is Status.OK or went_wrong_at_run_time(held):
            return Judgement(Reason.NO_DIFFERENCE if held.status is Status.OK else Reason.WRONG_VALUES, held.message)
        return Judgement(Reason.CANNOT_RUN, f"run by itself, it ends as {held._headline()}")

    @functools.cached_property
    def _checked_case(self) -> Case:
        """It has the memory checker on if the job's code has a bad access, whose effect differs from run to run."""
        case = self._case
        if case.reference == INTERPRETER:
            return replace(case, interpret=True, sanitize=False, gpu=None, shared_libs=())
        if case.sanitize or case.interpret:
            return case
        checked = replace(case, sanitize=True).with_memory(ignores_leaks=True)
        return checked if rerun(checked.unchecked()).status is Status.MEMORY_ERROR else case
