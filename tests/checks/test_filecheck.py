import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import testbench as tb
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
    by_llvm = complaint(toolchain.filecheck)
    if by_llvm and "on the same line as previous match" not in by_llvm:
        assert complaint(None)
