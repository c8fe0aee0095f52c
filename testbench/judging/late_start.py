"""Validating a function whose source the interpreter cannot run, from the first pass after which it can."""

from dataclasses import replace

from testbench.errors import Halt
from testbench.judging.comparer import Comparer
from testbench.judging.culprit import culprit_of
from testbench.judging.steps import Steps
from testbench.model.case import Case
from testbench.model.comparison import Compare
from testbench.model.verdict import Judgement, Reason, Verdict


def judged_from_a_later_step(case: Case, steps: Steps, request: Compare, lack: Judgement, result: bytes) -> Judgement:
    """The verdict from the first step that can be interpreted. `lack` is the verdict on the source.

    It is never `agrees`, because the passes before that step are not checked.
    """
    with Comparer(case) as comparer:
        for position, step in enumerate(steps.changing):
            try:
                listed = comparer.load_source(steps.text(position), f"<the IR after {step.name}>")
            except Halt:
                continue
            if request.name not in listed.has_callers:
                continue
            judged = comparer.compare(request, result)
            if judged.reason is Reason.SOURCE_LACKS:
                continue
            skipped = f"not checked: {steps.names(0, position + 1)}, because {lack.message}"
            if judged.verdict is Verdict.INTERNAL_ERROR:
                return judged
            if judged.is_fault:
                message = f"{judged.message}\nthe source here is the IR after {step.name}\n{skipped}"
                return replace(judged, message=message, culprit=culprit_of(comparer, steps, request, judged, position))
            if position == len(steps.changing) - 1:
                return replace(lack, message=skipped)
            return replace(lack, message=f"{skipped}; the later passes get '{judged.verdict}': {judged.message}")
    return lack
