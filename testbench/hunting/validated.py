"""One function through a pipeline, with `validate` as the judge and an Outcome as the verdict."""

from dataclasses import replace

from testbench.errors import Halt, Status
from testbench.judging.chunk import Chunk, ChunkCheck
from testbench.judging.comparer import Comparer
from testbench.model.case import Case
from testbench.model.comparison import Compare, Effort
from testbench.model.outcome import Outcome, Phase
from testbench.model.verdict import Judgement, Reason, Verdict

# A hunt gains more from another program than from another input, so each gets a small part of validate's usual work.
HUNTING_EFFORT = Effort(
    trials=24,
    total_steps=600,
    steps_in_a_run=20_000,
    alias=False,
    prefers_wrong_values=True,
    large_input_steps=1_500,
    proof_steps=2_000,
)
# A function of a corpus, or a mutant, is tried only if it is defined on an input that takes no more than this.
FIRST_LOOK = HUNTING_EFFORT._replace(trials=1, steps_in_a_run=2000)
_NEED_NO_SECOND_LOOK = (Reason.DECLINED, Reason.UNREADABLE_SOURCE, Reason.INTERNAL_ERROR)


def validated(case: Case, entry: str, effort: Effort, comparer: Comparer, *, looks_first: bool = False) -> Outcome:
    """Validate the function `entry` of the Case's source, in the form in which MLIR prints it.

    The Outcome has the Judgement. Its phase is "check" if both sides were compared, and "parse" if the function is not
    a valid program. With `looks_first`, that is also the phase of one that a brief run finds undefined or too long.
    """
    try:
        listed = comparer.load_source(case.source.data, case.source.name, reprints=True)
        if listed.has_callers.get(entry, True):
            raise Halt(Status.REJECTED, f"@{entry} is gone")
    except Halt as halt:
        is_ours = halt.status is Status.INTERNAL_ERROR
        unread = Judgement(Reason.INTERNAL_ERROR if is_ours else Reason.UNREADABLE_SOURCE, halt.message, name=entry)
        return Outcome(
            halt.status if is_ours else Status.REJECTED, "parse", halt.message, _case=case, _judgement=unread
        )
    case = case.with_text(listed.reprinted.decode(errors="replace"))
    check = ChunkCheck(Chunk(case.source), case, effort)
    if looks_first:
        alone = comparer.compare(Compare(entry, FIRST_LOOK._replace(seed=effort.seed), compilers=check.compilers), None)
        if alone.reason in (Reason.UNDEFINED_SOURCE, Reason.TOO_LARGE):
            return Outcome(alone.reason.status, "parse", alone.message, _case=case, _judgement=alone)
    function = check.loaded_function(comparer, entry)
    compiled = replace(check.compile(), _case=case, _judgement=function)
    if not (function.is_compared or function.reason in _NEED_NO_SECOND_LOOK):
        alone = comparer.compare(Compare(entry, effort, compilers=check.compilers), None)
        if alone.verdict is not Verdict.AGREES:
            # Only a defined program gets a pass blamed, and one that we cannot run says nothing of the pipeline.
            return _with_verdict(compiled, replace(alone, name=entry))
    return _with_verdict(compiled, function) if compiled.status is Status.OK else compiled


def _with_verdict(compiled: Outcome, function: Judgement) -> Outcome:
    phase: Phase = "check" if function.is_compared or function.is_fault else "run"
    message = "" if function.verdict is Verdict.AGREES else function.message
    judged = replace(compiled, status=function.reason.status, phase=phase, message=message, _judgement=function)
    return replace(judged, culprit=function.culprit, stack="")
