"""The views of a trace: a list of folds for a notebook, and a page to step through."""

from collections.abc import Sequence

from markupsafe import Markup

from testbench.errors import Status
from testbench.model.outcome import Snapshot
from testbench.plumbing.diffs import unified
from testbench.tracing import Change, Trace
from testbench.views import listings, outcomes
from testbench.views.parts import aside, badge, bar, fold, joined, table, tag

# All the listings of a page may have this many characters, because a browser takes seconds to read more.
_PAGE_BUDGET = 32 << 20


def overview(trace: Trace, budget: int) -> Markup:
    changes, rest = trace._changes()
    longest, diffs = _longest(trace), _diffs(changes, budget - budget // 5)
    rows = []
    for change, diff in zip(changes, diffs, strict=True):
        summary = tag("span", tag("code", change.step._title), bar(change.step.seconds, longest), class_="tb-timed")
        rows += [_unchanged(change.folded), fold(summary, aside(change.counts), diff)]
    return joined([*rows, _unchanged(rest), outcomes.outcome(trace.outcome, budget // 5)])


def stepper(trace: Trace, title: str) -> Markup:
    """The body of a trace's page: a list of links, and a section for each step that changed the IR.

    The nth link leads to the nth section, and page.js shows one section at a time.
    """
    changes, rest = trace._changes()
    longest, budget = _longest(trace), _PAGE_BUDGET // 2 // (len(changes) + 2)
    links, sections = [], []
    if trace.steps:
        first = trace.steps[0]
        links.append(_link("input", "input"))
        sections.append(_section("input", "input", listings.listing(first.ir, budget), _counts(first)))
    for number, (change, diff) in enumerate(zip(changes, _diffs(changes, _PAGE_BUDGET // 2), strict=True), start=1):
        step, anchor = change.step, f"step-{number}"
        links += [_unchanged(change.folded), _link(anchor, step._title, bar(step.seconds, longest))]
        both = tag("div", diff, class_="as-diff"), tag("div", listings.listing(step.ir, budget), class_="whole")
        sections.append(_section(anchor, step._title, aside(change.counts), *both, _counts(step)))
    outcome = trace.outcome
    links += [_unchanged(rest), _link("outcome", outcome.culprit or "outcome", badge(outcome.status))]
    ending = outcomes.outcome(outcome, budget, with_ir=not trace.steps), _ir_of_the_culprit(trace, budget)
    sections.append(_section("outcome", outcome.culprit or "outcome", *ending))
    controls = (tag("button", "← Previous", id="previous"), tag("button", "Next →", id="next"))
    switch = tag("label", Markup('<input type="checkbox" id="whole">'), " Whole IR")
    header = tag("header", tag("h1", title), badge(outcome.status), *controls, switch)
    start = {"data-start": "input" if trace.steps and outcome.status is Status.OK else "outcome"}
    return header + tag("nav", *links, **{"aria-label": "Passes"}) + tag("main", *sections, tabindex=0, **start)


def _ir_of_the_culprit(trace: Trace, budget: int) -> Markup:
    ir = trace.outcome.ir_before if trace.steps else None
    return (
        tag("h3", f"The IR that {trace.outcome.culprit} was given") + listings.listing(ir, budget) if ir else Markup()
    )


def _diffs(changes: Sequence[Change], budget: int) -> list[Markup]:
    """The diff of each change. The short ones go first, and leave what they do not need of the budget to the rest."""
    lines = [unified(change.before.ir, change.step.ir) for change in changes]
    diffs: dict[int, Markup] = {}
    for position in sorted(range(len(lines)), key=lambda position: sum(map(len, lines[position]))):
        diffs[position] = listings.diff(lines[position], budget // (len(lines) - len(diffs)))
        budget -= len(diffs[position])
    return [diffs[position] for position in range(len(lines))]


def _longest(trace: Trace) -> float:
    return max((step.seconds for step in trace.steps[1:]), default=0.0)


def _unchanged(steps: Sequence[Snapshot]) -> Markup:
    names = (aside(f"{step._title}, {step.seconds * 1000:.2f} ms") for step in steps)
    return aside(fold(f"{len(steps)} changed nothing", *names)) if steps else Markup()


def _counts(step: Snapshot) -> Markup:
    counts = sorted(step.operations.items(), key=lambda item: -item[1])
    return fold(f"{sum(step.operations.values()):,} operations", table([("operation", "count"), *counts]))


def _link(anchor: str, name: str, *beside: Markup) -> Markup:
    return tag("a", tag("code", name), *beside, class_="tb-timed", href=f"#{anchor}")


def _section(anchor: str, name: str, *body: Markup) -> Markup:
    # The browser's own search looks inside a section that is hidden in this way.
    return tag("section", tag("h2", name), *body, id=anchor, hidden="until-found")
