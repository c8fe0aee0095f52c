"""Finding the pass after which a function differs."""

from collections.abc import Callable

from testbench.errors import Halt
from testbench.judging.comparer import Comparer
from testbench.judging.steps import Steps
from testbench.model.comparison import Compare
from testbench.model.verdict import Judgement, Reason, Verdict
from testbench.passes.pipeline import Pipeline
from testbench.passes.syntax import leaves


def culprit_of(comparer: Comparer, steps: Steps, request: Compare, final: Judgement, source: int = -1) -> str | None:
    """The pass from which on the function is wrong on the input that `final` has, or None if there is no trace.

    If the steps just before it cannot be run, any of them may be at fault, and they are all named. `source` is the
    position of the step that the comparer holds as its source, where -1 stands for the pipeline's input.
    """

    def judge(position: int, *, is_strict: bool = False) -> Judgement:
        try:
            text = steps.text(position)
        except Halt as halt:
            return Judgement(Reason.UNREADABLE_RESULT, halt.message)
        return comparer.compare(Compare(request.name, request.effort, final.witness, is_strict), text, steps.kernels)

    if not steps.changing:
        return None
    last_right, first_wrong, wrong = _bisected(judge, source, len(steps.changing), final)
    if wrong.ran_on_jit and (asked := _source_of_open_question(judge, range(source + 1, last_right + 1))) is not None:
        return steps.names(asked, asked + 1)
    return steps.names(last_right + 1, first_wrong + 1)


def _bisected(
    judge: Callable[[int], Judgement], source: int, count: int, final: Judgement
) -> tuple[int, int, Judgement]:
    """Find a right step and a wrong one with none between them that can be run."""
    last_right, first_wrong, wrong = source, count - 1, final
    untried = list(range(count - 1))
    while untried := [position for position in untried if last_right < position < first_wrong]:
        position = untried.pop(len(untried) // 2)
        judged = judge(position)
        if judged.verdict is final.verdict:
            first_wrong, wrong = position, judged
        elif judged.verdict is Verdict.AGREES or final.verdict is Verdict.FAILED:
            # Damage shows in the text, so a step that cannot be run is known not to have it.
            last_right = position
    return last_right, first_wrong, wrong


def _source_of_open_question(judge: Callable[..., Judgement], right_steps: range) -> int | None:
    """The position of the step from which on the IR relies on something that MLIR's documents leave open, if any.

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
            found = position
    return found


def only_pass(pipeline: Pipeline) -> str | None:
    """The pass to blame in a pipeline that cannot be traced, which is known only if it has no other."""
    passes = list(leaves(pipeline._steps))
    return passes[0].name if len(passes) == 1 else None
