"""From what came of a report's pairings to a verdict on the report.

Report `gone` only if the reported command ran and its result was checked.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

from testbench.errors import Status
from testbench.judging.agreement import difference
from testbench.model.outcome import Outcome
from testbench.replaying.judges import is_a_wrong_result
from testbench.replaying.report import Report
from testbench.replaying.symptom import Symptom
from testbench.replaying.trying import Try, has_words_of
from testbench.running.runner import reprinted

Verdict = Literal["still there", "gone", "another fault", "cannot tell"]

_MOST_RESULTS_JUDGED = 3


class Decision(NamedTuple):
    verdict: Verdict
    reason: str
    by: Try


def on_one(tried: Try, symptom: Symptom) -> Decision:
    """The verdict if this pairing were the whole report."""
    verdict, reason = _on_success(tried, symptom) if tried.outcome.status is Status.OK else _on_failure(tried, symptom)
    if verdict == "gone" and tried.caveats:
        verdict, reason = "cannot tell", f"not all of the command ran: {tried.caveats[0]}"
    return Decision(verdict, reason, tried)


def _on_failure(tried: Try, symptom: Symptom) -> tuple[Verdict, str]:
    outcome = tried.outcome
    if outcome.status in (Status.UNSUPPORTED, Status.INTERNAL_ERROR):
        return "cannot tell", outcome.message.partition("\n")[0]
    if outcome.status is Status.UNDEFINED and outcome.culprit is None:
        return "cannot tell", "the program itself is undefined, so no result of it is a fault of a pass"
    is_wrong_result = outcome.status in (Status.MISMATCH, Status.UNDEFINED) or outcome._baseline is not None
    if (
        is_wrong_result
        and outcome.status is not Status.MEMORY_ERROR
        and (symptom.claims_a_wrong_result or not symptom.status)
    ):
        return "still there", "it gives a wrong result"
    if outcome.phase == "parse" and outcome.status is Status.REJECTED and symptom.status is not Status.REJECTED:
        return "cannot tell", "the IR does not parse"
    if symptom.status is None:
        return "still there", f"it ends as {outcome._headline()}"
    if outcome.status is symptom.status and _is_the_reported_one(outcome, symptom):
        return "still there", "it fails as reported"
    if outcome.status is symptom.status is Status.CRASH and not _has_assertions(outcome):
        return "cannot tell", "it crashes in another way, on a build without assertions"
    if outcome.status is Status.REJECTED and (outcome.phase == "parse" or symptom.status is Status.MISMATCH):
        return "cannot tell", "it is rejected before the reported fault could show"
    return "another fault", f"it ends as {outcome._headline()}"


def _is_the_reported_one(outcome: Outcome, symptom: Symptom) -> bool:
    if symptom.signature is None:
        return has_words_of(symptom, outcome)
    # A saved test has lit's keywords in lower case, and a hunt may have added what the fault needs.
    return symptom.signature.lower().startswith(" ".join((outcome.signature or "").split()).lower())


def _has_assertions(outcome: Outcome) -> bool:
    return bool(outcome.toolchain and outcome.toolchain.assertions)


def _on_success(tried: Try, symptom: Symptom) -> tuple[Verdict, str]:
    outcome, unproven = tried.outcome, tried.attempt.unproven
    case = outcome._case
    if symptom.status is Status.CRASH and not _has_assertions(outcome):
        return "cannot tell", "a build without assertions passes over one in silence"
    if symptom.status is Status.MEMORY_ERROR and not case.sanitize:
        return "cannot tell", "the report is of a memory fault, and no code ran under the memory checker"
    if symptom.status and not symptom.claims_a_wrong_result:
        return "gone", f"it ends ok, and the report has {symptom}"
    if _prints_what_is_called_wrong(outcome, symptom):
        if unproven and any(output.role == "expected" for output in symptom.outputs):
            return "still there", "it prints what the report calls wrong"
        judge = unproven or "the interpreter finds that right"
        return "cannot tell", f"it prints what the report says that it prints, and {judge}"
    if unproven:
        return "cannot tell", unproven
    if not (symptom.claims_a_wrong_result or case.check or case.expect or tried.has_a_judge_of_its_own):
        return "cannot tell", "its result is right, and the report shows no fault to look for"
    return "gone", "its result is right"


def _prints_what_is_called_wrong(outcome: Outcome, symptom: Symptom) -> bool:
    printed = "\n".join([outcome.stdout, *(str(value) for value in outcome.values)])
    matching = [output for output in symptom.outputs if output.is_in(printed)]
    if not symptom.claims_a_wrong_result or not matching or any(output.role == "expected" for output in matching):
        return False
    has_expected = any(output.role == "expected" for output in symptom.outputs)
    is_the_only_one = len({output.numbers for output in symptom.outputs}) == 1
    return has_expected or is_the_only_one or any(output.role == "actual" for output in matching)


def on_all(decisions: Sequence[Decision], report: Report, unread: Sequence[str]) -> Decision:
    """The verdict on a report. `unread` has a reason for each part of it that no pairing has covered."""
    if found := next((one for one in decisions if one.verdict == "still there"), None):
        return found
    likely = [one for one in decisions if not one.by.pairing.is_long_shot]
    if inconsistent := _between_commands(likely, report.symptom):
        return inconsistent
    if other := next((one for one in likely if one.verdict == "another fault"), None):
        return other
    likely = [_with_a_wrong_result_to_show(one, report) for one in likely]
    undecided = [one for one in likely if one.verdict == "cannot tell"]
    if undecided:
        return next((one for one in undecided if one.by.outcome.status is Status.UNDEFINED), undecided[0])
    if failing := next((one for one in decisions if one.by.outcome.status.is_fault), None):
        return Decision("cannot tell", "it fails on IR that may be only a result in the report", failing.by)
    if unread:
        return Decision("cannot tell", unread[0], likely[0].by)
    return _with_the_reports_own_result(likely[0], report) or likely[0]


def _between_commands(decisions: Sequence[Decision], symptom: Symptom) -> Decision | None:
    """Confirm a report of two commands that still give different results, for where the interpreter cannot judge."""
    ran = [
        one.by for one in decisions if one.by.outcome.status is Status.OK and one.by.outcome.phase in ("run", "check")
    ]
    for number, first in enumerate(ran if symptom.claims_a_wrong_result else ()):
        for second in ran[number + 1 :]:
            is_comparable = (
                first.pairing.piece is second.pairing.piece
                and first.outcome._probed.declared == second.outcome._probed.declared
            )
            if is_comparable and (found := difference(second.outcome, first.outcome)):
                message = f"against the report's other command, {found}\n{second.attempt.unproven or ''}".strip()
                outcome = replace(second.outcome, status=Status.MISMATCH, phase="check", message=message)
                by = replace(second, attempt=second.attempt._replace(outcome=outcome))
                if first.attempt.may_be_undefined or second.attempt.may_be_undefined:
                    return Decision(
                        "cannot tell", "its commands give different results, and it may be undefined", second
                    )
                return Decision("still there", "its commands give different results", by)
    return None


def _with_a_wrong_result_to_show(decision: Decision, report: Report) -> Decision:
    """Turn an undecided verdict into `gone` if validation catches the IR that the report got, and passes today's."""
    tried = decision.by
    if decision.verdict != "cannot tell" or not tried.attempt.agrees or tried.caveats:
        return decision
    results = [piece for piece in report.pieces if report.is_a_result(piece) and piece is not tried.pairing.piece]
    if report.symptom.status in (None, Status.MISMATCH) and any(
        is_a_wrong_result(piece.text, tried.outcome._case) for piece in results[:_MOST_RESULTS_JUDGED]
    ):
        return Decision("gone", "the IR that the report got is wrong, and today's is right on the same inputs", tried)
    return decision


def _with_the_reports_own_result(decision: Decision, report: Report) -> Decision | None:
    """Withhold `gone` if the passes still give the IR that the report shows, whose fault may not show in a run."""
    outcome = decision.by.outcome
    if report.symptom.status not in (None, Status.MISMATCH) or report.symptom.signature:
        return None
    for piece in (piece for piece in report.pieces if piece.is_whole and piece is not decision.by.pairing.piece):
        if "expect" not in piece.label.lower() and reprinted(outcome._case.with_text(piece.text)) == outcome.ir:
            reason = "it still gives the IR that the report shows, and the interpreter finds that right"
            return Decision("cannot tell", reason, decision.by)
    return None
