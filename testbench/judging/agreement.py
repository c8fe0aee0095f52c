"""Whether two runs of one program on one input agree."""

from dataclasses import replace
from typing import Any

from testbench.checks.numeric import compare
from testbench.checks.printed import printed_difference
from testbench.checks.standard import Standard
from testbench.judging.calls import against_the_source
from testbench.model.messages import GlobalContents
from testbench.model.outcome import Outcome
from testbench.model.verdict import Judgement, Reason, Verdict
from testbench.values.elements import decode_array
from testbench.values.types import parse_type

_SAME = Judgement(Reason.NO_DIFFERENCE, "")
_TO_THE_BIT = Standard(0, 0, signed_zeros=True)
# The comparison gives these reasons where it has no run of the source to compare with.
_LEFT_TO_TOLERANCES = (Reason.SOURCE_LACKS, Reason.CANNOT_RUN, Reason.TOO_LARGE, Reason.UNDEFINED_SOURCE)


def difference(outcome: Outcome, other: Outcome) -> str | None:
    """How the values and the output of `outcome` differ from those of `other`, or None if they agree."""
    judged = between_runs(outcome, other)
    return None if judged.verdict is Verdict.AGREES else judged.message


def between_runs(outcome: Outcome, right: Outcome, source: Outcome | None = None) -> Judgement:
    """The verdict on a run that should agree with the run `right`.

    Runs that are not the same to the bit agree if both refine their source. Tolerances decide only if the user gave
    them, or if the interpreter cannot judge two compiled runs. `source` is a run of the program that `outcome` is held
    to, if that is not its own.
    """
    if _beyond(_TO_THE_BIT, outcome, right) is None:
        return _SAME
    visible = _beyond(right._standard_between_runs, outcome, right)
    by_tolerance = Judgement(Reason.WRONG_VALUES, visible) if visible else _SAME
    if right._tolerances:
        return by_tolerance
    judged = against_the_source(outcome, outcome if source is None else source)
    if not right._is_the_source_itself:
        judged = against_the_source(right, right) if judged.verdict is Verdict.AGREES else judged
        if judged.reason in _LEFT_TO_TOLERANCES:
            return by_tolerance
    # A difference that is beyond any tolerance is told in the same words as one from an expected value.
    return replace(judged, message=visible) if visible and judged.is_fault else judged


def _beyond(standard: Standard, outcome: Outcome, right: Outcome) -> str | None:
    """How the two runs differ by more than this standard allows, or None."""
    if wanted := (*right.values, *right.memrefs):
        options: dict[str, Any] = {"elements": outcome._elements, "parameters": outcome._parameters}
        if returned := compare(outcome.values, outcome.memrefs, wanted, **options, **standard._asdict()):
            return returned
    return printed_difference(outcome.stdout, right.stdout, standard) or _in_globals(standard, outcome, right)


def between_globals(outcome: Outcome, right: Outcome) -> Judgement:
    """The verdict on what two compiled runs left in their public globals, for which tolerances decide."""
    if found := _in_globals(right._standard_between_runs, outcome, right):
        return Judgement(Reason.WRONG_VALUES, found)
    ours, theirs = outcome._probed.globals, right._probed.globals
    if ours is None or theirs is None:
        return Judgement(Reason.CANNOT_RUN, "its public globals cannot be read")
    if unread := (ours.keys() | theirs.keys()) - _comparable_globals(outcome, right).keys():
        return Judgement(Reason.CANNOT_RUN, f"the global @{min(unread)} cannot be read in the same way after both")
    return _SAME


def _comparable_globals(outcome: Outcome, right: Outcome) -> dict[str, tuple[GlobalContents, GlobalContents]]:
    ours, theirs = outcome._probed.globals or {}, right._probed.globals or {}
    return {
        name: (one, other)
        for name, one in ours.items()
        if one and (other := theirs.get(name)) and (one.element, one.array.size) == (other.element, other.array.size)
    }


def _in_globals(standard: Standard, outcome: Outcome, right: Outcome) -> str | None:
    for name, pair in _comparable_globals(outcome, right).items():
        element: Any = parse_type(pair[0].element)
        got, wanted = ([decode_array(one.array, element)] for one in pair)
        options: dict[str, Any] = {"elements": [element], "labels": [f"the global @{name}"]}
        if found := compare(got, (), wanted, **options, **standard._asdict()):
            return found
    return None
