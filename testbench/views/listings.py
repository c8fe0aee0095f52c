"""IR and diffs, highlighted, and folded where they are long.

Each is preformatted text with real line ends and signs. A notebook that is not trusted strips the styles, and the
clipboard takes none.
"""

import bisect
import itertools
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from markupsafe import Markup
from mlir_pygments import MLIRLexer
from pygments import highlight
from pygments.formatters.html import HtmlFormatter

from testbench.views.parts import aside, fold, joined, tag, words

_OPEN_LINES = 300
# Highlighted IR is about this many times as long as its text.
_HIGHLIGHTING_COST = 9
# A closed fold costs the browser no layout, and one of this size opens at once.
_LINES_IN_A_FOLD = 2000
_LONGEST_LINE = 1000
# Each line may be a run of its own, with a tag around it.
_MARKUP_OF_A_LINE = 12
_CONTEXT_LINES = 3
_MOST_NOTES = 100
_DIFF_CLASSES = {"+": "tb-added", "-": "tb-removed", "@": "tb-hunk"}


class Note(NamedTuple):
    line: int
    tone: str
    text: str


def listing(ir: str, budget: int) -> Markup:
    """IR as HTML of about `budget` characters at most. Highlighting is given up before any line is."""
    return _listing(_lines(ir), budget, is_diff=False)


def diff(lines: Sequence[str], budget: int) -> Markup:
    """A diff as HTML. Long lines that were removed and added are paired, and cut around their first difference."""
    long = {
        sign: [n for n, line in enumerate(lines) if line[:1] == sign and len(line) > _LONGEST_LINE] for sign in "-+"
    }
    differences = {}
    for old, new in zip(long["-"], long["+"], strict=False):
        differences[old] = differences[new] = _first_difference(lines[old], lines[new])
    return _listing([_shortened(line, differences.get(n, 0)) for n, line in enumerate(lines)], budget, is_diff=True)


def _first_difference(old: str, new: str) -> int:
    return bisect.bisect(range(len(old)), False, key=lambda end: old[1:end] != new[1:end])


def _listing(lines: Sequence[str], budget: int, *, is_diff: bool) -> Markup:
    costs = list(itertools.accumulate(len(Markup.escape(line)) + _MARKUP_OF_A_LINE for line in lines))
    kept = lines[: bisect.bisect_right(costs, budget)]
    head = kept[:_OPEN_LINES]
    is_highlighted = head and costs[-1] + _HIGHLIGHTING_COST * sum(map(len, head)) <= budget
    folds = (
        fold(f"lines {start + 1:,} to {start + len(chunk):,}", _plain(chunk, is_diff))
        for start in range(_OPEN_LINES, len(kept), _LINES_IN_A_FOLD)
        for chunk in [kept[start : start + _LINES_IN_A_FOLD]]
    )
    left_out = aside(f"{len(lines) - len(kept):,} more lines are left out of this view") if kept != lines else None
    opened = (_diff_rows if is_diff else _numbered_rows)(head) if is_highlighted else _plain(head, is_diff)
    return _block(opened, *folds, left_out)


def _numbered_rows(lines: Sequence[str]) -> Markup:
    return tag("pre", *(_row(number, code) for number, code in enumerate(_highlighted(lines), start=1)))


def _diff_rows(lines: Sequence[str]) -> Markup:
    rows = (
        tag("span", line if line[:1] == "@" else joined([line[:1], code]), "\n", class_=_diff_class(line))
        for line, code in zip(lines, _highlighted([line[1:] for line in lines]), strict=True)
    )
    return tag("pre", *rows)


def _plain(lines: Sequence[str], is_diff: bool) -> Markup:
    if not is_diff:
        return tag("pre", "\n".join(lines))
    runs = itertools.groupby(lines, key=_diff_class)
    return tag("pre", *(tag("span", "".join(f"{line}\n" for line in run), class_=class_) for class_, run in runs))


def _diff_class(line: str) -> str:
    return f"tb-diff {_DIFF_CLASSES.get(line[:1], '')}".rstrip()


def annotated(source: str, notes: Sequence[Note], most_notes: int = _MOST_NOTES) -> Markup:
    """A listing of the source lines that have notes, each with its notes and a few lines around it."""
    lines, by_line = _lines(source), defaultdict[int, list[Note]](list)
    for note in notes[:most_notes]:
        by_line[note.line].append(note)
    near = {line + offset for line in by_line for offset in range(-_CONTEXT_LINES, _CONTEXT_LINES + 1)}
    numbers = sorted(number for number in near if 0 < number <= len(lines))
    rows: list[Markup] = []
    for number, code in zip(numbers, _highlighted([lines[number - 1] for number in numbers]), strict=True):
        own = by_line.get(number, [])
        if rows and number - 1 not in near:
            rows.append(_row("⋮", ""))
        rows.append(_row(number, code, own[0].tone if own else ""))
        rows += [tag("span", words(_shortened(note.text)), "\n", class_=f"tb-note {note.tone}") for note in own]
    more = len(notes) - most_notes
    return _block(tag("pre", *rows), aside(f"and {more:,} more notes") if more > 0 else None)


def _block(*parts: object) -> Markup:
    return tag("div", *parts, class_="tb-listing")


def _lines(text: str) -> list[str]:
    return [_shortened(line) for line in text.rstrip().split("\n")]


def _shortened(line: str, focus: int = 0) -> str:
    """Cut the middle out of a long line, but for the characters around the position `focus`. Its type is at its end."""
    if len(line) <= _LONGEST_LINE:
        return line
    part = _LONGEST_LINE // 3
    start = min(max(part, focus - part // 2), len(line) - 2 * part)

    def gap(length: int) -> str:
        return f" … {length:,} characters … " if length else ""

    return (
        line[:part] + gap(start - part) + line[start : start + part] + gap(len(line) - 2 * part - start) + line[-part:]
    )


def _highlighted(lines: Sequence[str]) -> list[Markup]:
    code = "".join(line.replace("\r", " ") + "\n" for line in lines)
    html = highlight(code, MLIRLexer(stripnl=False), HtmlFormatter(nowrap=True, classprefix="tb-"))
    return [Markup(line) for line in html.split("\n")[: len(lines)]]


def _row(gutter: object, code: str, class_: str = "") -> Markup:
    # The gutter is an attribute, so that it is not copied with the code.
    return Markup('<span class="tb-line {}" data-gutter="{}">{}\n</span>').format(class_, gutter, code)
