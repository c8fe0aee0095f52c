import json
import re
from html.parser import HTMLParser

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from IPython.lib.pretty import pretty
from programs import CASES, COMPILER_CRASH, EXAMPLES, HOSTILE, HOSTILE_IR, SCALE, encoding, identity, pipeline_of

import testbench as tb
from testbench.passes import Pass, Pipeline
from testbench.views import listings

STALE = EXAMPLES / "stale.mlir"


def marked_cells(html, kind):
    svg = re.search(rf'<svg class="{kind}".*?</svg>', html)[0]
    return {(int(y), int(x)) for x, y in re.findall(r"M(\d+) (\d+)h", svg)}


def test_a_diagnostic_stands_under_its_line():
    html = tb.run(SCALE.replace("%v, %k : f32", "%v, %k : i32"))._repr_html_()
    assert re.search(
        r'tb-fault" data-gutter="6">[^\n]*?mulf[^\n]*?\n</span><span class="tb-note tb-fault">error:', html
    )


def test_a_memory_finding_marks_three_lines():
    case = CASES / "memory" / "read-after-free.mlir"
    html = tb.run(case, pipeline_of(case), entry="main", sanitize=True)._repr_html_()
    notes = re.findall(r'data-gutter="(\d+)">(?:(?!data-gutter).)*class="tb-note [\w-]+">([\w-]+)', html, re.DOTALL)
    assert notes == [("6", "allocated"), ("8", "freed"), ("9", "use-after-free")]


def test_the_plots_mark_what_is_stored_and_what_differs():
    matrix, expected = np.array([[0.0, 1, 0], [2, 0, 3]]), np.array([[0.0, 1, 7], [2, 0, 3]])
    source = identity(f"tensor<2x3xf64, {encoding('csr')}>")
    html = tb.run(source, "sparse-codegen", entry="f", args=(matrix,), expect=sp.csr_array(expected))._repr_html_()
    assert marked_cells(html, "tb-stored") == {(0, 1), (1, 0), (1, 2)}
    assert marked_cells(html, "tb-wrong") == {(0, 2)}


def test_the_slowest_pass_has_the_longest_bar():
    outcome = tb.run(SCALE, "cse,bufferize", timing=True)
    widths = dict(
        re.findall(r'<code>([\w-]+)</code><span class="tb-bar"><span style="width: ([\d.]+)', outcome._repr_html_())
    )
    assert widths.keys() == outcome.timings.keys()
    assert widths[max(outcome.timings, key=outcome.timings.get)] == "100.0"


@pytest.mark.slow
def test_a_sweep_is_a_coloured_grid():
    case = CASES / "wrong-result" / "coo-vectorized-spmv.mlir"
    swept = tb.sweep(case, entry="main", vary={"enable-runtime-library": None, "vl": None})
    assert re.findall(r"tb-cell tb-(\w+)", swept._repr_html_()) == ["good", "good", "good", "fault"]


class Reader(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize(
    "make",
    [
        lambda: tb.run(HOSTILE_IR),
        lambda: tb.run(HOSTILE_IR * 2),
        lambda: tb.trace(HOSTILE_IR, "canonicalize"),
        lambda: tb.replay(f"mlir-opt --cse a.mlir\n{HOSTILE_IR}a.mlir:1:1: error: {HOSTILE}".replace("</pre>", "")),
        lambda: tb.compare(HOSTILE_IR * 2, "cse", toolchains=[None, None]),
        lambda: tb.sweep(HOSTILE_IR * 2, vary={"vl": [0]}),
        lambda: tb.copies(f"// {HOSTILE}\n" + STALE.read_text().partition("\n")[2]),
        lambda: Pipeline("cse") + Pass("canonicalize", disable_patterns=HOSTILE),
    ],
    ids=["ir", "diagnostic", "trace", "replay", "comparison", "sweep", "copies", "pipeline"],
)
def test_text_stays_text_and_there_is_a_plain_form(make):
    shown = make()
    page = Reader(shown._repr_html_())
    assert page.tags.isdisjoint({"script", "img"})
    assert "<img src=x onerror=" in page.text
    assert str(shown) in pretty(shown)


def test_a_copy_stands_under_its_line_with_its_remedy_and_its_read():
    notes = r'data-gutter="(\d+)">(?:(?!data-gutter).)*?class="tb-note [\w-]+">(\w+ \w+)'
    html = tb.copies(STALE)._repr_html_()
    assert re.findall(notes, html, re.DOTALL) == [("3", "allocation and"), ("4", "this reads")]
    assert "to remove it: Move the read" in html


def test_a_mismatch_lists_elements_with_digits_enough_to_differ():
    got = np.full(9, 0.1, np.float32)
    outcome = tb.run(
        identity("tensor<9xf32>"), entry="f", args=(got,), expect=np.full(9, 0.1), rtol=0, atol=0, interpret=True
    )
    listed = [f"  at ({n},): got 0.10000000149011612, expected 0.1" for n in range(6)]
    assert outcome.message.splitlines()[1:] == [*listed, "  and 3 more"]


@pytest.mark.slow
@pytest.mark.parametrize("copies_of_the_kernel", [1, 60])
def test_a_trace_keeps_to_its_size_and_its_diffs_to_their_signs(copies_of_the_kernel):
    kernel = (EXAMPLES / "chain.mlir").read_text()
    source = "".join(kernel.replace("@chain", f"@chain{n}") for n in range(copies_of_the_kernel))
    html = tb.trace(source, "end-to-end")._repr_html_()
    assert len(json.dumps(html)) <= 512_000
    assert ("left out of this view" in html) == (copies_of_the_kernel > 1)
    assert re.search(r"(?m)^-  func.func @chain0.*tensor<", text := Reader(html).text)
    assert re.search(r"(?m)^\+  func.func @chain0.*memref<", text)


def test_a_nested_pass_names_its_function():
    twice = "func.func @NAME(%x: i8) -> i8 { %a = arith.muli %x, %x : i8 %b = arith.muli %x, %x : i8 return %b : i8 }"
    traced = tb.trace(twice.replace("NAME", "f") + twice.replace("NAME", "g"), "func.func(cse,canonicalize),symbol-dce")
    assert [step.functions for step in traced.steps] == [(), ("f",), ("f",), ("g",), ("g",), ()]
    assert "cse on @g" in Reader(traced._repr_html_()).text


@pytest.mark.parametrize(("count", "separator"), [(40, "\n"), (40, " "), (120, "\n")])
def test_no_copy_is_missing(count, separator):
    kernel = separator.join(STALE.read_text().splitlines()[1:]) + separator
    html = tb.copies("".join(kernel.replace("@swap", f"@swap{n}") for n in range(count)))._repr_html_()
    assert re.findall(r"of @swap(\d+), and", Reader(html).text) == [str(n) for n in range(count)]


@pytest.mark.parametrize(
    ("old", "new"), [("xi32>", "xi64>"), ("2500,", "7777,"), ("1010,", "7777,"), ("3990,", "7777,")]
)
def test_a_change_in_a_long_line_is_shown(old, new):
    line = f"%c = arith.constant dense<{list(range(1000, 4000))}> : tensor<3000xi32>"
    html = listings.diff(["@@", f"-{line}", f"+{line.replace(old, new)}"], 100_000)
    _, removed, added = Reader(str(html)).text.splitlines()
    assert (old in removed, new in added, new in removed) == (True, True, False)
    assert len(added) < 1100


@given(st.integers(990, 2100), st.integers(0, 2200))
def test_a_shortened_line_accounts_for_each_character(length, focus):
    shown = listings._shortened("x" * length, focus)
    cut = [int(count.replace(",", "")) for count in re.findall(r"([\d,-]+) characters", shown)]
    assert shown.count("x") + sum(map(abs, cut)) == length


def test_notes_that_are_left_out_are_counted():
    html = listings.annotated("line", [listings.Note(1, "tb-fault", "again")] * 130)
    assert (html.count("again"), "and 30 more notes" in html) == (100, True)


def test_a_validation_is_green_only_if_all_of_it_was_checked(assertions):
    def head(validation):
        return re.search(r'tb-head"><span class="tb-badge ([\w-]+)">([\w-]+)', validation._repr_html_()).groups()

    crashing, pipeline = COMPILER_CRASH
    assert head(tb.validate(crashing, pipeline)) == ("tb-fault", "crash")
    assert head(tb.validate(SCALE, against="")) == ("tb-fault", "mismatch")
    assert head(tb.validate(SCALE, "cse")) == ("tb-good", "ok")
    partial = tb.validate(f"{SCALE}// -----\nfunc.func @broken() {{ return 1 }}", "cse")
    assert head(partial) == ("tb-undecided", "unsupported")
    assert re.search(r"<summary>(?:(?!</summary>).)*the source does not parse", partial._repr_html_())
