"""Holding a report's job to the interpreter, which the report need not have asked for."""

from dataclasses import replace
from typing import NamedTuple

from testbench.errors import Status, UsageError
from testbench.ir.building import new_function
from testbench.ir.generic import parse_generic
from testbench.ir.tree import RETURN, Op, printed
from testbench.judging.blame import with_culprit
from testbench.judging.chunk import Chunk, ChunkCheck
from testbench.judging.comparer import Comparer
from testbench.judging.reference import NO_PASS_IS_BLAMED, verdict, went_wrong_at_run_time
from testbench.model.case import INTERPRETER, Case, Probes
from testbench.model.comparison import Effort
from testbench.model.findings import InterpreterProbes
from testbench.model.outcome import Outcome
from testbench.model.verdict import Judgement, Verdict
from testbench.passes.finishing import finishing_pipeline
from testbench.passes.pipeline import Pipeline
from testbench.replaying.safety import why_not_run
from testbench.running.interpreting import AFFORDABLE_STEPS, interpreted
from testbench.running.runner import reprinted, rerun

# A report's program is run only a few times, so it may take longer than a reducer's candidate.
_MOST_STEPS = 5 * AFFORDABLE_STEPS
_WITHOUT_THE_JIT = Probes(interpreter=InterpreterProbes(falls_back=False))


class Attempt(NamedTuple):
    """The Outcome of a report's command, with how much it shows."""

    outcome: Outcome
    # For an `ok` Outcome, why it does not show that the result is right. It is None if it does.
    unproven: str | None = "its result was not checked"
    # A Case with the same fault that is better to reduce than the Outcome's own.
    to_reduce: Case | None = None
    # Whether each function was validated, and agrees on the inputs that were tried.
    agrees: bool = False
    # Whether the program is undefined after its first passes, which could not be checked.
    may_be_undefined: bool = False
    # Whether the toolchain lacks a pass or an option of the command.
    lacks_a_pass: bool = False


def executed(case: Case) -> Attempt:
    """Run the entry. Unless the Case has a judge of its own, it is held to the interpreter."""
    if case.reference is not None or case.expect is not None:
        return Attempt(with_culprit(verdict(case)), None)
    source, truth = _truth_about(case)
    is_silent = truth.status is Status.OK and not truth._has_output
    if truth.status not in (Status.OK, Status.UNDEFINED) or is_silent:
        why = "it neither returns nor prints anything" if is_silent else truth.message.partition("\n")[0]
        return Attempt(verdict(case), None if case.check else f"the interpreter cannot judge it: {why}")
    held = replace(case, reference=INTERPRETER)
    if source is case:
        # Where the report's own CHECK lines fail on the interpreter too, they say nothing of a pass.
        return Attempt(with_culprit(verdict(held)), None)
    if truth.status is Status.UNDEFINED:
        why = f"after its first passes it is undefined: {truth.findings[0].message}"
        return Attempt(verdict(case), why, may_be_undefined=True)
    outcome = with_culprit(verdict(held, truth))
    unchecked = "the interpreter could run it only after its first passes, which were not checked"
    return Attempt(outcome, None if case.check else unchecked, replace(source, reference=INTERPRETER))


def _truth_about(case: Case) -> tuple[Case, Outcome]:
    """The interpreter's Outcome for the source, or else for the first step that it can run, with that as a Case."""
    truth = interpreted(case.unchecked(), is_strict=True, most_steps=_MOST_STEPS)
    if truth.status is not Status.UNSUPPORTED:
        return case, truth
    for step in rerun(case.compile_only(probes=Probes(trace=True)))._probed.snapshots[1:]:
        if step.changed and "llvm." not in step.ir:
            later = case.with_text(step.ir)
            outcome = interpreted(later.unchecked(), is_strict=True, most_steps=_MOST_STEPS)
            if outcome.status is not Status.UNSUPPORTED:
                return later, outcome
    return case, truth


def validated(case: Case, compiled: Outcome) -> Attempt:
    """Validate each function of a job that has no entry. `compiled` is its Outcome, which is `ok`."""
    if case.pipeline == Pipeline():
        return Attempt(compiled, None if case.check else "the command runs no pass")
    case = _with_loose_operations_in_a_function(case)
    functions = _verdicts(case)
    if wrong := next((one for one in functions if one.is_fault), None):
        job = _as_a_job(wrong, case, compiled)
        return Attempt(job, to_reduce=_on_the_jit(job, compiled))
    if ours := next((one for one in functions if one.verdict is Verdict.INTERNAL_ERROR), None):
        return Attempt(replace(compiled, status=Status.INTERNAL_ERROR, phase="check", message=ours.message))
    if undefined := next((one for one in functions if one.verdict is Verdict.UNDEFINED), None):
        return Attempt(_as_undefined(undefined, case, compiled))
    if case.check:
        return Attempt(compiled, None)
    if other := next((one for one in functions if one.verdict is not Verdict.AGREES), None):
        return Attempt(compiled, f"{f'@{other.name}' if other.name else 'it'} cannot be validated: {other.message}")
    if varied := next((one for one in functions if not one.is_exhaustive), None):
        reason = f"@{varied.name} agrees {varied.message}, which need not include the report's"
        return Attempt(compiled, reason, agrees=True)
    return Attempt(compiled, None if functions else "it has no function to run", agrees=bool(functions))


def is_a_wrong_result(ir: str, case: Case) -> bool:
    """Whether validation finds that this IR, which a report shows, does not do what the Case's source does."""
    result = _with_loose_operations_in_a_function(case.with_text(ir)).source.data
    source = _with_loose_operations_in_a_function(replace(case, pipeline=Pipeline()))
    return any(one.verdict is Verdict.DIFFERS for one in _verdicts(source, result))


def _verdicts(case: Case, result: bytes | None = None) -> list[Judgement]:
    with Comparer(case) as comparer:
        check = ChunkCheck(Chunk(case.source), case.compile_only(), Effort(alias=False), result)
        return list(check.verdicts(comparer, entry=None))


def _with_loose_operations_in_a_function(case: Case) -> Case:
    """Wrap the operations that stand outside any function in one, since only a function can be run."""
    generic = reprinted(case, generic=True)
    if generic is None or '"func.return"' in generic:
        return case
    root, resources = parse_generic(generic)
    loose = [op for op in root.body if op.get("sym_name") is None]
    if not loose or any(op.name == "builtin.module" for op in loose):
        return case
    kept = [op for op in root.body if op.get("sym_name")]
    return case.with_text(printed(root.with_body([*kept, new_function("loose", (), [*loose, Op(RETURN)])])) + resources)


def _as_a_job(function: Judgement, case: Case, compiled: Outcome) -> Outcome:
    """A job that calls the function on the input on which it differs, so that it can be saved and reduced."""
    message = f"@{function.name} {function.verdict}: {function.message}"
    if function.arguments is not None:
        call = {"entry": function.name, "args": tuple(function.arguments), "reference": INTERPRETER, "check": None}
        try:
            job = with_culprit(verdict(replace(case, interpret=True, probes=_WITHOUT_THE_JIT, **call)))  # type: ignore[arg-type]
        except UsageError:
            job = compiled
        if went_wrong_at_run_time(job) and job.culprit:
            return replace(job, message=f"{message}\n{job.message}")
    return replace(compiled, status=Status.MISMATCH, phase="check", message=message, culprit=function.culprit)


def _on_the_jit(job: Outcome, compiled: Outcome) -> Case | None:
    """The job with a lowering after its passes, so that stock tools can repeat it, if it has the same fault there."""
    case = job._case
    if not case.interpret:
        return None
    lowered = replace(
        case, interpret=False, probes=Probes(), pipeline=case.pipeline + finishing_pipeline(compiled.ir or "")
    )
    try:
        if why_not_run(f"{rerun(lowered.compile_only()).ir}\n{compiled.ir}"):
            return None
        return lowered if with_culprit(verdict(lowered)).signature == job.signature else None
    except UsageError:
        return None


def _as_undefined(function: Judgement, case: Case, compiled: Outcome) -> Outcome:
    outcome = replace(compiled, status=Status.UNDEFINED, phase="run")
    if function.arguments is not None:
        call = replace(case.unchecked(), entry=function.name, args=tuple(function.arguments))
        try:
            run = interpreted(call, is_strict=True, most_steps=_MOST_STEPS)
        except UsageError:
            run = compiled
        if run.status is Status.UNDEFINED:
            return replace(outcome, message=f"{NO_PASS_IS_BLAMED}:\n{run.message}", findings=run.findings)
    return replace(outcome, message=f"{NO_PASS_IS_BLAMED}:\n@{function.name}: {function.message}")
