"""The verdict where there is nothing to compare: the pipeline failed, or a worker was stopped."""

import re

from testbench.errors import Halt, Status
from testbench.model.case import Probes
from testbench.model.fingerprint import first_error
from testbench.model.outcome import Outcome
from testbench.model.verdict import Judgement, Reason
from testbench.running.runner import rerun

# This is how MLIR's parser says that the toolchain, and not the text, is wanting.
_LACKS_A_DIALECT = re.compile(r"Dialect `\w+' not found")
_REASONS = {Status.CRASH: Reason.CRASH, Status.TIMEOUT: Reason.TIMEOUT, Status.RESOURCE_LIMIT: Reason.RESOURCE_LIMIT}


def not_compiled(outcome: Outcome) -> Judgement:
    """The verdict on the functions of a job whose passes did not end `ok`."""
    message = f"{outcome.status}: {outcome.message}"
    if outcome.status is Status.INTERNAL_ERROR:
        return internal_error(outcome.message)
    if outcome.status is Status.UNSUPPORTED:
        return Judgement(Reason.CANNOT_RUN, message, detail=first_error(outcome.message))
    if outcome.status in _REASONS:
        return Judgement(_REASONS[outcome.status], message, culprit=outcome.culprit)
    if outcome.phase == "parse":
        return Judgement(Reason.UNREADABLE_SOURCE, message)
    if left_invalid_ir(outcome):
        return Judgement(Reason.INVALID_IR, f"{Reason.INVALID_IR.words}: {outcome.message}", culprit=outcome.culprit)
    return Judgement(Reason.DECLINED, message, culprit=outcome.culprit)


def left_invalid_ir(outcome: Outcome) -> bool:
    """Whether a job was rejected by the verifier after a pass, and not by the pass itself.

    MLIR reports both in the same way. So the passes run again without the verifier, which takes only its errors away.
    """
    error = _first_error(outcome)
    if (outcome.status, outcome.phase) != (Status.REJECTED, "passes") or error is None:
        return False
    unverified = rerun(outcome._case.compile_only(probes=Probes(verifies=False, generic=True)))
    # A pass that has several things to refuse may name another of them on each run.
    is_refused_again = (
        unverified.status is Status.REJECTED and unverified._probed.until_culprit == outcome._probed.until_culprit
    )
    if unverified.status is Status.INTERNAL_ERROR or (is_refused_again and outcome.culprit):
        return False
    return _first_error(unverified) != error


def _first_error(outcome: Outcome) -> str | None:
    errors = (diagnostic for diagnostic in outcome.diagnostics if diagnostic.severity == "error")
    return next((first_error(error.message) for error in errors), None)


def unreadable_result(halt: Halt) -> Judgement:
    """The verdict on a result whose reading ended in this way."""
    if halt.status in (Status.REJECTED, Status.CRASH) and not _LACKS_A_DIALECT.search(halt.message):
        return Judgement(Reason.INVALID_IR, f"{Reason.INVALID_IR.words}: {halt.message}")
    if halt.status is Status.INTERNAL_ERROR:
        return internal_error(halt.message)
    return Judgement(Reason.UNREADABLE_RESULT, f"the result cannot be read: {halt.message}")


def stopped(halt: Halt) -> Judgement:
    """The verdict on a comparison whose worker ended in this way."""
    if halt.status is Status.INTERNAL_ERROR:
        return internal_error(halt.message)
    reason = Reason.TOO_LARGE if halt.status in (Status.TIMEOUT, Status.RESOURCE_LIMIT) else Reason.CANNOT_RUN
    return Judgement(reason, f"the comparison was stopped: {halt.message}")


def internal_error(details: str) -> Judgement:
    return Judgement(Reason.INTERNAL_ERROR, f"{Reason.INTERNAL_ERROR.words}:\n{details}")
