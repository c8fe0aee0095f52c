"""Looking for leaks after a user's pipeline that deallocates. The interpreter, which judges the rest, sees none."""

from dataclasses import replace
from typing import Any

from testbench.errors import Status, UsageError
from testbench.hunting.lowering import with_lowering
from testbench.judging.steps import Steps
from testbench.model.case import Case
from testbench.model.outcome import Outcome
from testbench.passes.finishing import finishing_pipeline
from testbench.passes.pipeline import reading_in
from testbench.running.runner import rerun


def leak_after(compiled: Outcome, entry: str, args: tuple[Any, ...]) -> Outcome | None:
    """The Outcome of the call under the memory checker, if the pipeline is meant to free all buffers and does not."""
    case, result = compiled._case, compiled.ir or ""
    if "deallocation" not in str(case.pipeline) and not any(word in result for word in (".dealloc", "@free")):
        return None
    call = replace(case, entry=entry, args=args, sanitize=True)
    outcome = _checked_run(call, result)
    return replace(outcome, culprit=_first_to_leak(call)) if _only_leaks(outcome) and outcome is not None else None


def _checked_run(call: Case, ir: str) -> Outcome | None:
    try:
        return rerun(with_lowering(call, finishing_pipeline(ir)))
    except UsageError:
        return None


def _only_leaks(outcome: Outcome | None) -> bool:
    return outcome is not None and {finding.kind for finding in outcome.findings} == {"leak"}


def _first_to_leak(call: Case) -> str | None:
    """The pass after the last step that frees everything. There is none if no step does."""
    steps = Steps(call).changing
    for position in reversed(range(len(steps) - 1)):
        step = steps[position]
        outcome = _checked_run(call.with_text(step.ir, pipeline=reading_in(step.program)), step.ir)
        if outcome is not None and outcome.status is Status.OK:
            return steps[position + 1].name
    return None
