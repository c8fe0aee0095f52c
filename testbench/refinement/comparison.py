"""Comparing the source and the result on one input."""

from dataclasses import replace

import numpy as np

from testbench.interpret.faults import Exhausted, OutOfSteps, Undecided
from testbench.model.comparison import Observed
from testbench.model.verdict import Judgement, Reason
from testbench.refinement.behaviour import Behaviour, Misbehaved
from testbench.refinement.difference import Allowance, difference, largest_finite
from testbench.refinement.event_order import in_canonical_order
from testbench.refinement.inputs import Contents, Input, decoded, stored_values
from testbench.refinement.ownership import OwnershipRules
from testbench.refinement.result import Result, Runnable
from testbench.refinement.source import DefinedRun, InterpretedSource

_TAME_STYLES = ("plain", "fine", "bits", "zeros")
_TIMES_THE_WORK_OF_THE_SOURCE = 1000
_LARGEST_SMALL_NUMBER = 1024
_WITHIN_ROUNDING = Judgement(Reason.NO_DIFFERENCE, "", has_rounded=True)
_SAME = Judgement(Reason.NO_DIFFERENCE, "")


def is_tame(run: DefinedRun) -> bool:
    """Whether the input's arrays have only small positive numbers."""
    return run.trial.style in _TAME_STYLES and not run.input.call


def compared(source: InterpretedSource, result: Runnable, run: DefinedRun, most_steps: float) -> Judgement:
    """Compare the two runs exactly. If they differ, run both again with error bounds."""
    try:
        exact = _compared_once(source, result, run, most_steps)
        if exact.reason not in (Reason.WRONG_VALUES, Reason.UNDEFINED_RESULT):
            return exact
        if run.has_seen_an_address:
            return _inconclusive(exact, "the source depends on where its buffers lie")
        return _with_error_bounds(source, result, run, most_steps, exact)
    except Exhausted as limit:
        if isinstance(limit, OutOfSteps) and _is_endless(run, limit.steps):
            message = f"the result does not end: {limit}, where the source takes {run.work:,.0f} steps"
            return Judgement(Reason.ENDLESS, message)
        return Judgement(Reason.TOO_LARGE, f"the result is too large to run: {limit}")


def _is_endless(run: DefinedRun, steps: float) -> bool:
    """A huge bound can rightly make an empty loop nest slow, once its loops stand one inside the other."""
    is_small = all(abs(number) <= _LARGEST_SMALL_NUMBER for number in run.trial.numbers)
    return is_small and steps >= _TIMES_THE_WORK_OF_THE_SOURCE * run.work and not run.input.call


def _with_error_bounds(
    source: InterpretedSource, result: Runnable, run: DefinedRun, most_steps: float, exact: Judgement
) -> Judgement:
    try:
        bounded = source.run(run.trial, most_steps, tracks_rounding=True)
        if not isinstance(bounded, DefinedRun):
            raise Undecided
        beyond_rounding = _compared_once(source, result, bounded, most_steps)
        if not beyond_rounding.is_fault:
            return beyond_rounding
        backwards = source.run(run.trial, most_steps, tracks_rounding=True, runs_backwards=True)
    except Undecided:
        return _inconclusive(exact, "a legal change of rounding could send the program another way")
    if not isinstance(backwards, DefinedRun) or not _is_same_run(source, bounded, backwards.behaviour):
        message = "what it does depends on the order of iterations that may run in any order"
        return Judgement(Reason.ORDER_DEPENDENT, message)
    return beyond_rounding


def compared_observation(
    source: InterpretedSource, observed: Observed, step: Result | None, run: DefinedRun, most_steps: float
) -> Judgement:
    """The verdict on a run that a job has made. With `step`, it is held to what that gives, with its error bounds."""
    result = _Observation(source, observed)
    if step is None:
        return compared(source, result, run, most_steps)
    try:
        bounded = source.run(run.trial, most_steps, tracks_rounding=True)
        if not isinstance(bounded, DefinedRun):
            raise Undecided
        return _compared_once(source, result, replace(bounded, behaviour=step.run(bounded, most_steps)[0]), most_steps)
    except (Undecided, Exhausted, Misbehaved):
        return Judgement(Reason.INCONCLUSIVE, "the step has no error bounds")


class _Observation:
    has_bounds = False
    rules: OwnershipRules | None = None

    def __init__(self, source: InterpretedSource, observed: Observed) -> None:
        self._signature, self._observed = source.subject.function.function_type, observed

    def run(self, source_run: DefinedRun, most_steps: float) -> list[Behaviour]:
        observed, signature = self._observed, self._signature
        if observed.failure:
            raise Misbehaved(observed.failure)
        memrefs = {position: decoded(array, signature.inputs[position]) for position, array in observed.memrefs.items()}
        return [Behaviour(list(map(decoded, observed.results, signature.results)), memrefs, printed=observed.printed)]


def _inconclusive(found: Judgement, objection: str) -> Judgement:
    return Judgement(Reason.INCONCLUSIVE, f"{found.message}\nbut {objection}")


def _compared_once(source: InterpretedSource, result: Runnable, run: DefinedRun, most_steps: float) -> Judgement:
    try:
        readings = result.run(run, most_steps)
    except Misbehaved as fault:
        return fault.judgement
    allowance = Allowance(not source.subject.is_sparse, result.has_bounds, is_tame(run))
    allowed = _first_difference(source, run, readings, allowance)
    poisoner = readings[0].poisoner
    if allowed is not None and poisoner:
        message = f"{allowed}\nits {poisoner} makes poison, for which the JIT takes a wrong number"
        return Judgement(Reason.WRONG_VALUES, message, has_poison=True)
    if allowed is not None:
        has_poison = any(np.any(stored_values(one).is_poison) for one in readings[0].results)
        return Judgement(Reason.WRONG_VALUES, allowed, has_poison=has_poison)
    if run.machine.settings.tracks_rounding:
        close = allowance._replace(scale_of_input=_largest_float(run.input))
        if far := _first_difference(source, run, readings, close):
            return Judgement(Reason.ROOM_FOR_ROUNDING, f"{far}\nbut the room for rounding is as large as that")
    broken = [broken_ownership(result, run.behaviour, reading) for reading in readings]
    if all(broken) and broken[0]:
        return broken[0]
    if poisoner and not source.makes_poison(run):
        message = f"its {poisoner} makes poison where the source makes none, and the JIT cannot tell if that does harm"
        return Judgement(Reason.UNSEEN_ON_JIT, message)
    return _WITHIN_ROUNDING if run.machine.settings.tracks_rounding else _SAME


def broken_ownership(result: Runnable, source: Behaviour, reading: Behaviour) -> Judgement | None:
    calls = zip([source, *source.later], [reading, *reading.later], strict=True)
    found = (result.rules.broken_by(one.ownership, other.ownership) for one, other in calls if result.rules)
    return next(filter(None, found), None)


def _first_difference(
    source: InterpretedSource, run: DefinedRun, readings: list[Behaviour], allowance: Allowance
) -> str | None:
    """It is None if any reading of the result agrees with the source's run."""
    found = [difference(source.subject, run.behaviour, reading, allowance) for reading in readings]
    return None if None in found else found[0]


def _largest_float(given: Input) -> float:
    contents = (one for one in (*given.arguments, *given.globals.values()) if isinstance(one, Contents))
    return max((largest_finite(stored_values(one).array) for one in contents), default=0.0)


def _is_same_run(source: InterpretedSource, run: DefinedRun, other: Behaviour) -> bool:
    one, other = (replace(each, calls=in_canonical_order(each.calls)) for each in (run.behaviour, other))
    callees = [[call.callee for call in behaviour.calls] for behaviour in (one, other)]
    allowance = Allowance(not source.subject.is_sparse, result_has_bounds=True, is_tame=False)
    return callees[0] == callees[1] and difference(source.subject, one, other, allowance) is None
