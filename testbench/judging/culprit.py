"""The search for the pass from which on a function is wrong."""

import functools
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol

from testbench.judging.comparer import Comparer
from testbench.judging.steps import Steps
from testbench.model.comparison import Compare
from testbench.model.verdict import Judgement, Reason, Verdict
from testbench.passes.freeing import Freeing
from testbench.passes.pipeline import Pipeline
from testbench.passes.syntax import leaves


class StepJudge(Protocol):
    def __call__(self, position: int, *, is_strict: bool = False) -> Judgement:
        """The verdict on a step's IR, on the input that shows the fault."""


class Culprit(NamedTuple):
    # The position of the first wrong step. It is the number of steps if they are all right.
    position: int
    judgement: Judgement
    # The steps just before it that cannot be run, by position. Any of them may be at fault.
    not_run: dict[int, Judgement]
    # Whether the step is right as we read it, and relies on something that MLIR's documents leave open.
    is_open_question: bool = False

    @property
    def last_right(self) -> int:
        return self.position - len(self.not_run) - 1


def find_culprit(judge: StepJudge, positions: range, final: Judgement, suspects: Sequence[int] = ()) -> Culprit:
    """Bisect for a right step and a wrong one that have none between them which can be run.

    The step before `positions` is right, and the one after them has the verdict `final`. `suspects` are tried first.
    """
    last_right, first_wrong, wrong = positions.start - 1, positions.stop, final
    judged: dict[int, Judgement] = {}
    while untried := [position for position in range(last_right + 1, first_wrong) if position not in judged]:
        # The early steps work on whole arrays and are far quicker to run, so the search gallops from the start.
        usual = untried[min(len(untried) // 2, 2 ** len(judged) - 1)]
        position = next((one for one in suspects if one in untried), usual)
        judged[position] = judge(position)
        if judged[position].verdict is final.verdict:
            first_wrong, wrong = position, judged[position]
        elif judged[position].verdict is Verdict.AGREES or final.verdict is Verdict.FAILED:
            # Damage shows in the text, so a step that cannot be run is known not to have it.
            last_right = position
    if wrong.ran_on_jit and (asked := _open_question(judge, range(positions.start, last_right + 1))):
        return asked
    return Culprit(first_wrong, wrong, {position: judged[position] for position in range(last_right + 1, first_wrong)})


def _open_question(judge: StepJudge, right_steps: range) -> Culprit | None:
    """The step from which on the IR relies on something that MLIR's documents leave open, if any.

    The interpreter and the lowering can answer such a question differently. Then the IR looks right for as long as it
    is interpreted, and the first step that has to be compiled would get the blame.
    """
    found = None
    for position in reversed(right_steps):
        strict = judge(position, is_strict=True)
        # The sparsifier's own code writes the values of a tensor in place, which its dialect forbids.
        if strict.verdict is Verdict.AGREES or strict.detail == "input-written":
            break
        if strict.verdict is Verdict.DIFFERS:
            found = Culprit(position, strict, {}, is_open_question=True)
    return found


def culprit_of(comparer: Comparer, steps: Steps, request: Compare, final: Judgement, source: int = -1) -> str | None:
    """The pass, or the passes that cannot be told apart, after which a validated function has the fault `final`.

    `source` is the position of the step that the comparer holds as its source, where -1 stands for the input.
    """

    def judge(position: int, *, is_strict: bool = False) -> Judgement:
        # A leak counts only at the end, so a step is held to that only if it is the fault that is looked for.
        freeing = steps.freeing_after(position) if final.reason is Reason.LEAK else Freeing.LEFT
        on_the_witness = replace(request, only=final.witness, is_strict=is_strict, freeing=freeing)
        return steps.judged(position, functools.partial(comparer.compare, on_the_witness))

    if not steps.changing:
        return None
    found = find_culprit(judge, range(source + 1, len(steps.changing) - 1), final)
    if final.reason is Reason.LEAK and steps.freeing_after(found.position) is Freeing.LEFT:
        return steps.last_deallocation
    return steps.names(found.last_right + 1, found.position + 1)


def only_pass(pipeline: Pipeline) -> str | None:
    """The pass to blame in a pipeline that cannot be traced, which is known only if it has no other."""
    passes = list(leaves(pipeline._steps))
    return passes[0].name if len(passes) == 1 else None
