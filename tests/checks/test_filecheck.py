import re

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import testbench as tb
from testbench.checks.directives import validate_directives
from testbench.checks.filecheck import filecheck

TEXT = "func @f\n  %0 = alloc\n  use %0\n  dealloc %0\n"


@pytest.fixture(params=["llvm", "package"])
def check(request, toolchain):
    if request.param == "llvm" and not toolchain.filecheck:
        pytest.skip("needs LLVM's FileCheck")
    program = toolchain.filecheck if request.param == "llvm" else None
    return lambda directives, text=TEXT: filecheck(directives, text, subject="ir", program=program)


def test_good_directives_pass(check):
    assert check("CHECK-LABEL: @f\nCHECK: %[[B:.*]] = alloc\nCHECK-NEXT: use\nCHECK: dealloc %[[B]]") is None


@pytest.mark.parametrize(
    "directives",
    [
        "CHECK: copy",
        "CHECK-NOT: dealloc",
        "CHECK: alloc\nCHECK-NEXT: dealloc",
        "CHECK-COUNT-3: alloc",
        "CHECK: alloc\n// an OUTCOME follows CHECK: copy",
    ],
)
def test_bad_input_fails(check, directives):
    assert "FileCheck failed" in check(directives)


def test_empty_input_fails_even_a_check_not(check):
    assert "empty" in check("CHECK-NOT: x", "")


@pytest.mark.parametrize(
    "directives",
    [
        "",
        "alloc",
        "CHECK:",
        "COM: CHECK: copy",
        "CHECK: alloc\nCHECK-NXET: copy",
        "CHECK: alloc\nCHECK-NOT : dealloc",
        "CHECK: alloc\n// CHECK-NOT dealloc",
        "CHECK: alloc\nCHECK_NEXT: copy",
        "CHECK: alloc\nCHECK-DAG-NOT: dealloc",
        "CHECK: alloc\n// CHECK copy",
        "CHECK: alloc\n// CHECK NOT: dealloc",
        "CHECK: alloc\n// CHECKNOT: dealloc",
        "CHECK: alloc\n// CHEKC: copy",
        "CHECK: alloc\n// Check-not: dealloc",
        "CHECK: alloc\n%0 = alloc // check: copy",
        "CHECK: alloc\n// check-not dealloc",
        "CHECK-NEXT: alloc",
        "CHECK: {{(}}",
        "CHECK: alloc\nCHECK-NOT: [[NEVER_SET]]",
    ],
)
def test_what_cannot_be_honoured_is_an_error(check, directives):
    with pytest.raises(tb.UsageError):
        check(directives)


def test_the_directives_of_other_run_lines_are_left_to_them(check):
    assert check("RUN: FileCheck --check-prefix=CHECK-VEC\nCHECK-VEC-NEXT: copy\nCHECK: alloc") is None


def test_the_environment_cannot_change_the_verdict(check, monkeypatch):
    monkeypatch.setenv("FILECHECK_OPTS", "--ignore-case")
    assert check("CHECK: ALLOC") is not None


def test_the_package_refuses_numeric_expressions():
    with pytest.raises(tb.UsageError, match="install LLVM's FileCheck"):
        filecheck("CHECK: %[[#N:]] = alloc\nCHECK-NOT: [[#N+0]]", TEXT, subject="ir", program=None)


def test_the_pattern_of_a_next_line_may_not_be_on_this_one_too():
    assert "on the same line" in filecheck("CHECK: a\nCHECK-NEXT: b", "a b\nb\n", subject="ir", program=None)
    assert filecheck("CHECK: a\nCHECK-NEXT: b", "b a\nb\n", subject="ir", program=None) is None


def test_the_package_refuses_alternatives_of_which_it_may_take_the_shorter():
    with pytest.raises(tb.UsageError, match="alternatives"):
        filecheck("CHECK: {{a|ab}}\nCHECK: b", "ab\n", subject="ir", program=None)
    assert filecheck("CHECK: {{ab|a}}\nCHECK: c", "ab c\n", subject="ir", program=None) is None


WORDS = st.sampled_from("abc")
KINDS = st.sampled_from(["", "", "-NEXT", "-SAME", "-NOT", "-NOT", "-DAG", "-DAG", "-LABEL", "-COUNT-2"])
PATTERNS = WORDS | st.sampled_from(["a b", "{{a|b}}", "{{^}}a", "b{{$}}", "a{{.*}}c", "[[V:[ab]]]", "[[V]]"])


@settings(max_examples=60)
@given(st.lists(st.tuples(KINDS, PATTERNS), min_size=1, max_size=4), st.lists(st.lists(WORDS, max_size=4), max_size=4))
def test_the_package_never_passes_what_llvm_fails(toolchain, directives, lines):
    def complaint(program):
        written = "".join(f"CHECK{kind}: {pattern}\n" for kind, pattern in directives)
        text = "".join(" ".join(line) + "\n" for line in lines)
        try:
            return filecheck(written, text, subject="ir", program=program)
        except tb.UsageError as error:
            return str(error)

    if not toolchain.filecheck:
        pytest.skip("needs LLVM's FileCheck")
    if complaint(toolchain.filecheck):
        assert complaint(None)


DIRECTIVES = ["CHECK:", "CHECK{LITERAL}:", "CHECK-COUNT-2:", "CHECK-NOT{LITERAL}:"]
DIRECTIVES += [f"CHECK-{suffix}:" for suffix in ("NEXT", "SAME", "NOT", "DAG", "LABEL", "EMPTY")]
PLACES = st.sampled_from(["{} text", "// {} %0 = op : i32", "  %0 = op  //{} text", "# {} @f"])


@st.composite
def slips(draw):
    """A directive with one character added, dropped, replaced or swapped, or in another case."""
    right = draw(st.sampled_from(DIRECTIVES))
    at, other = draw(st.integers(0, len(right) - 1)), draw(st.sampled_from("ACEHKNOTXcx1-_:;. \u0421\uff1a\u2013"))
    before, after = right[:at], right[at + 1 :]
    added = [before + other + right[at:]] if at or other in "ACx1-_" else []
    swapped = before + after[:1] + right[at] + after[1:]
    return draw(
        st.sampled_from([*added, before + after, before + other + after, swapped, right.lower(), right.title()])
    )


@settings(max_examples=1000)
@given(slips(), PLACES)
def test_a_slip_in_any_directive_is_an_error(slip, place):
    assume(not re.fullmatch(r"CHECK-COUNT-\d+:", slip) and slip not in DIRECTIVES)
    with pytest.raises(tb.UsageError, match="on line 2"):
        validate_directives(f"CHECK: first\n{place.format(slip)}")


PROSE = st.sampled_from(
    [
        "// Check that nothing is copied: it would be slow.",
        "// Checks the result",
        "// TODO: check this",
        "// NOTE: CHECKING is hard",
        "// COM: CHECK-NXET: off",
        "^check:",
        "  %check: i32,",
        "cf.br ^CHECK",
        "// Chunk: 1",
        "// -----",
    ]
)


@given(st.sampled_from(DIRECTIVES), PLACES, PROSE)
def test_a_sound_directive_beside_prose_and_code_is_taken(directive, place, prose):
    (found,) = validate_directives(f"{prose}\n{place.format(directive)}")
    assert (found.line, found.kind) == (2, directive.removesuffix(":").removesuffix("{LITERAL}"))
