"""Choosing the values that a saved test asks for. They are the interpreter's, since the compiler's may be wrong."""

from dataclasses import replace

from testbench.errors import Status
from testbench.judging.agreement import difference
from testbench.judging.blame import with_culprit
from testbench.judging.definedness import source_on_the_interpreter
from testbench.judging.reference import verdict
from testbench.model.case import INTERPRETER
from testbench.model.outcome import Outcome


def held_to_the_interpreter(outcome: Outcome) -> Outcome:
    """The Outcome of the same job with the interpreter as its reference, where that changes what a test asks for.

    It stays as it is if the user has said what is right, or if the interpreter cannot run the source.
    """
    case = outcome._case
    if case.entry is None or case.expect or case.check or case.reference == INTERPRETER:
        return outcome
    pinned = outcome._baseline if outcome._baseline is not None else outcome
    if pinned.status is not Status.OK or not pinned._has_output:
        return outcome
    truth = source_on_the_interpreter(case)
    if truth.status not in (Status.OK, Status.UNDEFINED):
        return outcome
    if truth.status is Status.OK and outcome.status is not Status.OK and difference(pinned, truth) is None:
        return outcome
    held = with_culprit(verdict(replace(case, reference=INTERPRETER), truth if truth.status is Status.OK else None))
    return outcome if held.status in (Status.UNSUPPORTED, Status.INTERNAL_ERROR) else held
