"""Small pieces that several views use."""

import itertools
import re
from collections.abc import Iterable, Mapping, Sequence

from markupsafe import Markup

from testbench.errors import Status
from testbench.passes.pipeline import Pipeline
from testbench.passes.syntax import Step

_LONGEST_TEXT = 20_000
_MOST_BARS = 15
_WITH_AN_EXPONENT = re.compile(r"(-?\b\d[\d.]{0,30}e-\d+)")


def tag(name: str, *children: object, **attributes: object) -> Markup:
    """An HTML element. A child that is None or "" is left out, and the keyword `class_` stands for `class`."""
    listed = Markup().join(Markup(' {}="{}"').format(key.rstrip("_"), value) for key, value in attributes.items())
    return Markup("<{0}{1}>{2}</{0}>").format(name, listed, joined(children))


def joined(parts: Iterable[object]) -> Markup:
    return Markup().join(part if isinstance(part, str) else str(part) for part in parts if part is not None)


def fold(summary: object, *body: object, is_open: bool = False, **attributes: object) -> Markup:
    return tag("details", tag("summary", summary), *body, **attributes, **({"open": ""} if is_open else {}))


def text(content: str) -> Markup:
    more = f"\n… and {len(content) - _LONGEST_TEXT:,} more characters" if len(content) > _LONGEST_TEXT else ""
    return tag("pre", words(content[:_LONGEST_TEXT].rstrip()), more, class_="tb-text") if content.strip() else Markup()


def words(content: str) -> Markup:
    """Text whose numbers stay whole. A browser would take the minus in 1e-11 for a hyphen, and end a line there."""
    pieces = _WITH_AN_EXPONENT.split(content)
    return joined(tag("span", piece, class_="tb-number") if n % 2 else piece for n, piece in enumerate(pieces))


def aside(*children: object) -> Markup:
    return tag("div", *children, class_="tb-aside")


def tone(status: Status) -> str:
    """The CSS class that gives a status its colour."""
    if status.is_fault or status is Status.UNDEFINED:
        return "tb-fault"
    return {Status.OK: "tb-good", Status.REJECTED: "tb-declined"}.get(status, "tb-undecided")


def badge(status: Status, label: str | None = None) -> Markup:
    return tag("span", label or status, class_=f"tb-badge {tone(status)}")


def table(rows: Sequence[Sequence[object]]) -> Markup:
    """An HTML table whose header is the first row."""
    cells = ([words(cell) if type(cell) is str else cell for cell in row] for row in rows)
    lines = (tag("tr", *(tag("td" if number else "th", cell) for cell in row)) for number, row in enumerate(cells))
    return tag("div", tag("table", *lines), class_="tb-wide")


def bar(seconds: float, longest: float) -> Markup:
    length = tag("span", style=f"width: {100 * seconds / (longest or 1):.1f}%")
    return tag("span", length, class_="tb-bar") + tag("span", f"{seconds * 1000:.2f} ms", class_="tb-time")


def bars(timings: Mapping[str, float]) -> Markup:
    """A bar for each of the slowest timings, in their original order, and one for all the others together."""
    slowest = sorted(timings, key=timings.__getitem__, reverse=True)[:_MOST_BARS]
    shown = {name: seconds for name, seconds in timings.items() if name in slowest}
    if len(timings) > len(shown):
        shown[f"{len(timings) - len(shown)} others"] = sum(timings.values()) - sum(shown.values())
    longest = max(shown.values())
    return joined(tag("div", tag("code", name), bar(time, longest), class_="tb-timed") for name, time in shown.items())


def pipeline(value: Pipeline) -> Markup:
    if not value._steps:
        return aside("no passes")
    groups = itertools.groupby(value._steps, key=lambda step: step.program)
    return joined(joined([aside(f"in {name}") if name else Markup(), _steps(list(steps))]) for name, steps in groups)


def _steps(steps: Sequence[Step]) -> Markup:
    def item(step: Step) -> Markup:
        options = tag("code", f" {step.options}", class_="tb-aside") if step.options else None
        return tag("li", tag("code", tag("b", step.name)), options, _steps(step.children) if step.children else None)

    return tag("ol", *map(item, steps))
