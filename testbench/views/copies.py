"""The copies and allocations of bufferization, on the source."""

from collections.abc import Iterator

from markupsafe import Markup

from testbench.copying.report import Copies, Explained
from testbench.views import listings
from testbench.views.listings import Note
from testbench.views.parts import aside, fold, joined, tag, text

# With its notes and the lines around them, an entry takes about this many characters.
_COST_OF_AN_ENTRY = 3000


def copies(shown: Copies, budget: int) -> Markup:
    """The source with a note for each copy. Other allocations are folded away, since a network has so many."""
    entries, are_copies = shown._entries(), set(map(id, shown.copies))
    copied = [(entry, sentence) for entry, sentence in entries if id(entry) in are_copies]
    allocated = [(entry, sentence) for entry, sentence in entries if id(entry) not in are_copies]
    most = budget // 3 // _COST_OF_AN_ENTRY

    def on_the_source(listed: list[tuple[Explained, str]]) -> Markup:
        notes = [note for entry, sentence in listed[:most] for note in _notes(entry, sentence)]
        unplaced = "\n".join(sentence for entry, sentence in listed[:most] if not entry.line)
        rest = "\n".join(f"line {entry.line or '?'}: {sentence}" for entry, sentence in listed[most:])
        more = fold(f"and {len(listed) - most:,} more", listings.listing(rest, budget // 6)) if rest else None
        annotated = listings.annotated(shown._source.text, notes, len(notes)) if notes else None
        return joined([annotated, text(unplaced), more])

    others = fold(f"{len(allocated)} allocation(s) without a copy", on_the_source(allocated)) if allocated else None
    head = tag("div", tag("b", shown._totals()), class_="tb-head")
    return joined([head, on_the_source(copied), others, *map(aside, shown._scope().splitlines())])


def _notes(entry: Explained, sentence: str) -> Iterator[Note]:
    if not entry.line:
        return
    tone = "tb-undecided" if entry.reason == "required" else "tb-declined"
    yield Note(entry.line, tone, sentence)
    if entry.remedy:
        yield Note(entry.line, "tb-good", f"to remove it: {entry.remedy}")
    if entry.reason == "conflict" and entry.lines[:1] not in ((), (entry.line,)):
        yield Note(entry.lines[0], "tb-undecided", f"this reads the old value, which line {entry.line} has to keep")
