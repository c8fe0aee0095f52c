"""The verdicts of `validate` and `review`, with the faults first."""

from markupsafe import Markup

from testbench.model.verdict import Judgement, Verdict
from testbench.reviewing.report import Review
from testbench.validating.report import SEVERITY, Validation
from testbench.views.parts import aside, fold, joined, tag, text, tone

_MOST_FUNCTIONS = 200


def validation(shown: Validation) -> Markup:
    functions = sorted(shown.functions, key=lambda function: SEVERITY.index(function.verdict))
    more = aside(f"and {len(functions) - _MOST_FUNCTIONS} more") if len(functions) > _MOST_FUNCTIONS else None
    counts, *remarks = shown._summary().splitlines()
    colour = "tb-fault" if functions and functions[0].is_fault else tone(shown.status)
    head = tag("div", tag("span", shown.status, class_=f"tb-badge {colour}"), f" {counts}", class_="tb-head")
    return joined([head, *map(aside, remarks), *map(_function, functions[:_MOST_FUNCTIONS]), more])


def review(shown: Review) -> Markup:
    counts, *remarks = shown._summary()
    colour = "tb-fault" if shown.new else tone(shown.status)
    parts = [tag("div", tag("span", shown.status, class_=f"tb-badge {colour}"), f" {counts}", class_="tb-head")]
    parts += map(aside, remarks)
    for kind, entries in shown._by_kind().items():
        listed = map(_function, entries[:_MOST_FUNCTIONS])
        parts += [fold(f"{len(entries)} {kind}", *listed, is_open=entries is shown.new)] if entries else []
    return joined(parts)


def _function(function: Judgement) -> Markup:
    """A fold for one function, which is open for a fault. The headline says why one was not compared."""
    agrees = function.verdict is Verdict.AGREES
    colour = "tb-fault" if function.is_fault else "tb-good" if agrees else "tb-undecided"
    culprit = f" ({function.culprit})" if function.culprit else ""
    reason = "" if function.is_compared else f": {function.reason.words}"
    detail = f": {function.detail}" if reason and function.detail else ""
    verdict = tag(
        "span",
        f"{function.verdict}: {function.evidence}" if function.evidence else function.verdict,
        class_=f"tb-badge {colour}",
    )
    headline = joined([verdict, " ", tag("code", function.place), culprit, reason, detail])
    saved = aside(f"saved as {function.reproducer}") if function.reproducer else None
    return fold(headline, text(function.message), saved, is_open=function.is_fault, class_="tb-function")
