"""Putting a job's own call before the comparison that `validate` uses."""

import contextlib
import weakref
from collections.abc import Iterator
from dataclasses import replace

from testbench.errors import Halt
from testbench.ir.source import Source
from testbench.judging.comparer import Comparer
from testbench.judging.failures import stopped
from testbench.model.comparison import Compare, Effort, Observed, Trial
from testbench.model.messages import Call
from testbench.model.outcome import Outcome
from testbench.model.verdict import Judgement
from testbench.running.interpreting import AFFORDABLE_STEPS
from testbench.running.runner import rerun
from testbench.values.dense import as_carrier
from testbench.values.signature import Signature
from testbench.values.types import MemRef, parse_parameter

# A run with error bounds, or of a step's IR, may take this many times the steps of the source's plain run.
_SLOWER = 4
# A sweep holds each run against several others.
_JUDGED: "weakref.WeakKeyDictionary[Outcome, Judgement]" = weakref.WeakKeyDictionary()


class CallJudge:
    """Judges a job's run, and IR from its pipeline, on the input that the job was given."""

    def __init__(self, outcome: Outcome, comparer: Comparer, source: Outcome) -> None:
        """It raises a Halt if the source cannot be read."""
        case, self._outcome, self._comparer = outcome._case, outcome, comparer
        assert case.entry and outcome._probed.declared
        arguments = Signature(case.entry, *outcome._probed.declared, names=list).encode(case.args)
        call = Call.with_copies(case.entry, arguments.encoded, arguments.memrefs, arguments.frozen)
        listed = comparer.load_source_of(source._case, call)
        self.has_public_globals = listed.has_public_globals
        self._memref_positions = list(arguments.memrefs)
        effort = Effort(steps_in_a_run=max(AFFORDABLE_STEPS, _SLOWER * int(source._probed.interpreter_steps)))
        self._request = Compare(case.entry, effort, only=Trial())

    def run(self, step: bytes | None = None) -> Judgement:
        """The verdict on what the job's run returned, left in its arguments and printed.

        With `step`, the run may also round as that IR does. That is for a step which is known to be right.
        """
        return self._comparer.compare(replace(self._request, observed=self._observed()), step)

    def ir(self, text: bytes, kernels: tuple[str, ...], *, is_strict: bool = False) -> Judgement:
        return self._comparer.compare(replace(self._request, is_strict=is_strict), text, kernels)

    def _observed(self) -> Observed:
        outcome = self._outcome
        if outcome._probed.returned is None:
            return Observed(failure=f"ends as {outcome.status}")
        memrefs = {}
        for position, array in zip(self._memref_positions, outcome.memrefs, strict=True):
            type_ = parse_parameter(outcome._parameters[position])
            assert isinstance(type_, MemRef)
            memrefs[position] = as_carrier(array.astype(array.dtype.newbyteorder("=")), type_)
        return Observed(outcome._probed.returned, memrefs, outcome.stdout)


@contextlib.contextmanager
def call_judge(outcome: Outcome, source: Outcome) -> Iterator[CallJudge]:
    """`source` is a run of the program that the job is held to, such as that of its reference."""
    with Comparer(outcome._case) as comparer:
        yield CallJudge(outcome, comparer, source)


def against_the_source(outcome: Outcome, source: Outcome) -> Judgement:
    """Whether a run refines the program of the run `source` on its input."""
    if outcome not in _JUDGED:
        try:
            with call_judge(outcome, source) as judge:
                _JUDGED[outcome] = judge.run()
        except Halt as halt:
            _JUDGED[outcome] = stopped(halt)
    return _JUDGED[outcome]


def with_its_globals(outcome: Outcome, source: Outcome) -> Judgement | None:
    """The verdict on the job's final IR, or None if the source has no public global. A run does not show those."""
    case = outcome._case
    if not _may_have_globals(source._source):
        return None
    try:
        with call_judge(outcome, source) as judge:
            if not judge.has_public_globals:
                return None
            compiled = rerun(case.for_the_comparer())
            if compiled.ir is None:
                raise Halt(compiled.status, compiled.message)
            return judge.ir(compiled.ir.encode(), compiled._probed.kernels)
    except Halt as halt:
        return stopped(halt)


def _may_have_globals(source: Source) -> bool:
    return b"memref.global" in source.data or not source.is_original_text
