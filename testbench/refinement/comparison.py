"""Comparing the source and the result on one input."""

from testbench.interpret.faults import Exhausted, Undecided
from testbench.model.verdict import Judgement, Reason
from testbench.refinement.behaviour import Behaviour, Misbehaved
from testbench.refinement.difference import Allowance, difference
from testbench.refinement.result import Result
from testbench.refinement.source import DefinedRun, InterpretedSource

_TAME_STYLES = ("plain", "fine", "bits", "zeros")
_SAME = Judgement(Reason.NO_DIFFERENCE, "")


def is_tame(run: DefinedRun) -> bool:
    """Whether the input's arrays have only small positive numbers."""
    return run.trial.style in _TAME_STYLES


def compared(source: InterpretedSource, result: Result, run: DefinedRun, most_steps: float) -> Judgement:
    """Compare the two runs exactly. If they differ, run both again with error bounds."""
    try:
        exact = _compared_once(source, result, run, most_steps)
        if not exact.is_fault:
            return exact
        if run.machine.has_seen_an_address:
            return _inconclusive(exact, "the source depends on where its buffers lie")
        return _with_error_bounds(source, result, run, most_steps, exact)
    except Exhausted as limit:
        return Judgement(Reason.TOO_LARGE, f"the result is too large to run: {limit}")


def _with_error_bounds(
    source: InterpretedSource, result: Result, run: DefinedRun, most_steps: float, exact: Judgement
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


def _inconclusive(found: Judgement, objection: str) -> Judgement:
    return Judgement(Reason.INCONCLUSIVE, f"{found.message}\nbut {objection}")


def _compared_once(source: InterpretedSource, result: Result, run: DefinedRun, most_steps: float) -> Judgement:
    try:
        readings = result.run(run, most_steps)
    except Misbehaved as fault:
        return fault.judgement
    allowance = Allowance(not source.subject.is_sparse, result.has_bounds, is_tame(run))
    found = [difference(source.subject, run.behaviour, reading, allowance) for reading in readings]
    return _SAME if None in found else Judgement(Reason.WRONG_VALUES, str(found[0]))


def _is_same_run(source: InterpretedSource, run: DefinedRun, other: Behaviour) -> bool:
    callees = [[call.callee for call in behaviour.calls] for behaviour in (run.behaviour, other)]
    allowance = Allowance(not source.subject.is_sparse, result_has_bounds=True, is_tame=False)
    return callees[0] == callees[1] and difference(source.subject, run.behaviour, other, allowance) is None
