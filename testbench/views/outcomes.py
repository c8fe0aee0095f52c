"""The view of an Outcome, and of the values that wrap Outcomes."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from markupsafe import Markup

from testbench.checks.numeric import wrong_places
from testbench.checks.standard import Standard
from testbench.comparing import Comparison
from testbench.errors import Status
from testbench.model.outcome import RAN_ON_JIT, Outcome
from testbench.replaying.replay import Replay
from testbench.values.untyped import is_sparse
from testbench.views import listings, plots
from testbench.views.listings import Note
from testbench.views.parts import aside, badge, bars, fold, joined, table, tag, text

_SEVERITIES = {"error": "tb-fault", "warning": "tb-declined"}
_SHOWN_NUMBERS = 120
_SHORT_IR_LINES = 60
_ABOUT_UNDEFINED = "The interpreted IR has undefined behaviour on this input, so it has no right result."


def outcome(shown: Outcome, budget: int, *, with_ir: bool = True) -> Markup:
    """The view of an Outcome. `budget` is about how many characters its listings may have."""
    notes = list(_notes(shown))
    # The message of a rejection or a finding only repeats the notes, so it is folded away.
    repeats_notes = bool(notes) and shown.status in (Status.REJECTED, Status.MEMORY_ERROR, Status.UNDEFINED)
    is_undefined = shown.status is Status.UNDEFINED
    return joined(
        [
            tag("div", badge(shown.status), shown._headline().removeprefix(shown.status), class_="tb-head"),
            aside(_ABOUT_UNDEFINED) if is_undefined else None,
            None if repeats_notes else text(shown.message),
            listings.annotated(shown.source, notes) if notes else None,
            *_values(shown),
            *_facts(shown),
            fold("Message", text(shown.message)) if repeats_notes else None,
            *_details(shown, budget, with_ir),
        ]
    )


def _notes(shown: Outcome) -> Iterator[Note]:
    for one in shown.diagnostics:
        if one.line and one.source_line and not one.message.startswith("see current operation"):
            yield Note(one.line, _SEVERITIES.get(one.severity, "tb-undecided"), f"{one.severity}: {one.message}")
    for found in shown.findings:
        if found.line and shown.source and found.file == shown._source.name:
            yield Note(found.line, "tb-fault", f"{found.kind}: {found.message}")
            earlier = {"allocated": found.allocation_line if found.kind != "leak" else None, "freed": found.free_line}
            earlier["the other thread is"] = found.other_line
            yield from (Note(line, "tb-undecided", f"{what} here") for what, line in earlier.items() if line)


def _values(shown: Outcome) -> Iterator[Markup]:
    wanted = shown._expected
    for number, (label, value) in enumerate(shown._labelled_values.items()):
        kind = f" {value.format if is_sparse(value) else 'dense'} {value.dtype.name}, shape {value.shape}"
        pictures = [
            _sparsity_plot(value),
            _difference_plot(shown, number, wanted[number]) if number < len(wanted) else None,
        ]
        numbers = None if is_sparse(value) and math.prod(value.shape) > _SHOWN_NUMBERS else text(_numbers(value))
        yield tag("div", tag("b", label), tag("span", kind, class_="tb-aside"))
        yield tag("div", *pictures, numbers, class_="tb-beside")


def _numbers(value: Any) -> str:
    return np.array2string(value.toarray() if is_sparse(value) else np.asarray(value), threshold=_SHOWN_NUMBERS)


def _sparsity_plot(value: Any) -> Markup | None:
    if not is_sparse(value) or not math.prod(value.shape):
        return None
    entries = value.tocoo()
    return plots.marked(value.shape, entries.coords, f"{entries.nnz:,} stored entries", "tb-stored")


def _difference_plot(shown: Outcome, number: int, wanted: object) -> Markup | None:
    """A map of the wrong elements in one of the results and memrefs."""
    value = (*shown.values, *shown.memrefs)[number]
    standard = shown._standard_between_runs if shown._differs else shown._tolerances or Standard(None, None)
    places = wrong_places(value, wanted, standard, shown._elements[number])
    if places is None or not len(places[0]):
        return None
    return plots.marked(value.shape, places, f"{len(places[0]):,} of {math.prod(value.shape):,} differ", "tb-wrong")


def _facts(shown: Outcome) -> Iterator[Markup]:
    if shown.stdout.strip():
        yield tag("b", "printed") + text(shown.stdout)
    if shown.timings:
        yield bars(shown.timings)
    facts = [str(shown.memory or ""), f"gpu: {shown.gpu}" if shown.gpu else ""]
    facts += [RAN_ON_JIT] if shown._was_left_to_jit else []
    facts += [f"the {name} repair was applied" for name in shown.repairs]
    executor = f"run on {shown.executor}" if shown._has_executor_of_its_own else None
    yield from map(aside, filter(None, [*facts, shown.toolchain and shown.toolchain.description, executor]))


def _details(shown: Outcome, budget: int, with_ir: bool) -> Iterator[Markup]:
    if with_ir and shown.ir:
        count = shown.ir.count("\n")
        is_the_result = not shown._has_an_entry and count <= _SHORT_IR_LINES
        ir = listings.listing(shown.ir, budget if shown.status is Status.OK else budget // 2)
        yield fold(f"IR ({count:,} lines)", ir, is_open=is_the_result)
    if with_ir and shown.culprit and shown.ir_before:
        yield fold(f"IR before {shown.culprit}", listings.listing(shown.ir_before, budget // 4))
    if with_ir and shown.source and shown.status is not Status.OK:
        yield fold("Source", listings.listing(shown.source, budget // 4))
    texts = {
        "Diagnostics": "\n".join(str(one) for one in shown.diagnostics[:100] if not one.source_line),
        "Steps not run": "\n".join(shown.steps_not_run),
        "Standard error": "" if shown.stderr.strip() in shown.message else shown.stderr,
        "Stack": shown.stack,
        "GPU calls": "\n".join(shown.gpu.calls) if shown.gpu else "",
        "Pipeline": shown.pipeline,
    }
    yield from (fold(title, text(content)) for title, content in texts.items() if content)


def replay(shown: Replay, budget: int) -> Markup:
    verdict = tag("div", badge(shown._status, f"verdict: {shown.verdict}"), class_="tb-head")
    return joined([verdict, text("\n".join([*shown._about(), *shown.changes])), outcome(shown.outcome, budget)])


def comparison(shown: Comparison, budget: int) -> Markup:
    verdict = tag("div", tag("b", "the toolchains agree" if shown.agree else "no agreement"), class_="tb-head")
    lines = shown._diffs()
    diffs = (fold(f"IR of toolchain {n} against 1", listings.diff(lines[n], budget // len(lines))) for n in lines)
    return joined([verdict, text("\n".join([*shown.differences, *shown.changes])), table(shown._rows()), *diffs])
