"""A sweep as a coloured grid."""

from collections.abc import Mapping, Sequence

from markupsafe import Markup

from testbench.errors import Status
from testbench.sweeping.causes import Result, label
from testbench.sweeping.results import Sweep, time_text
from testbench.views.parts import aside, badge, joined, table, tag, tone

_MOST_CELLS = 5000


def sweep(shown: Sweep) -> Markup:
    groups = shown.groups
    numbers = {result: str(number) for number, group in enumerate(groups, start=1) for result in group.results}
    header, *rows = shown._group_rows()
    keys = (badge(group.results[0].outcome.status, numbers[group.results[0]]) for group in groups)
    legend = table([["", *header], *([key, *row] for key, row in zip(keys, rows, strict=True))]) if groups else None
    return joined([_grid(shown.results, numbers), legend, *map(aside, shown._summary().splitlines())])


def _grid(results: Sequence[Result], numbers: Mapping[Result, str]) -> Markup:
    """A table with a cell for each configuration. `numbers` maps a result to its row in the legend."""
    axes = list(results[0].values)

    def places(names: Sequence[str]) -> list[tuple[str, ...]]:
        return list({tuple(result.values[name] for name in names): None for result in results})

    # The first axes run down, as many as leave the grid no wider than it is high, and than a page.
    split = next(n for n in range(1, len(axes) + 1) if len(places(axes[n:])) <= min(16, len(places(axes[:n]))))
    down, across = axes[:split], axes[split:]
    rows, columns = places(down), places(across)
    if len(rows) * len(columns) > _MOST_CELLS:
        return aside("too many configurations for a grid")
    at = {tuple(result.values.values()): result for result in results}
    head = [
        tag("tr", tag("th", name, colspan=len(down)), *(tag("td", column[n]) for column in columns))
        for n, name in enumerate(across)
    ]
    head.append(tag("tr", *(tag("th", name) for name in down)))
    body = (
        tag("tr", *(tag("td", value) for value in row), *(_cell(at.get(row + column), numbers) for column in columns))
        for row in rows
    )
    key = aside("A number is a row of the table below. = marks the same IR as an earlier configuration.")
    return tag("div", tag("table", *head, *body, class_="tb-grid"), class_="tb-wide") + key


def _cell(result: Result | None, numbers: Mapping[Result, str]) -> Markup:
    if result is None:
        return tag("td")
    outcome = result.outcome
    ok_text = f"#{result.rank}: {time_text(result)} ms" if result.rank else "ok"
    status = Status.UNSUPPORTED if result.unchecked and outcome.status is Status.OK else outcome.status
    same_ir = f"\nthe same IR as {label(result.same_ir_as)}" if result.same_ir_as else ""
    title = f"{label(result.values)}\n{outcome.signature or outcome.status}{same_ir}"
    shown = numbers.get(result, result.unchecked or ok_text)
    if same_ir:
        shown += " ="
    return tag("td", shown, class_=f"tb-cell {tone(status)}", title=title)
