import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from testbench.checks.expected import expectations
from testbench.checks.filecheck import filecheck
from testbench.ir.chunks import split
from testbench.lit.generate import rewrite, sections

BODY = """
// A comment that stays.
func.func @twice(%a: i32) -> i32 {
  %b = arith.addi %a, %a : i32 // CHECK: stale
  %unused = arith.muli %a, %a : i32
  return %b : i32
}

// CHECK-LABEL: stale
func.func @table() -> tensor<1x2xi8> attributes {note = "RUN: {{x}} %d"} {
  %t = arith.constant dense<[[1, 2]]> : tensor<1x2xi8>
  return %t : tensor<1x2xi8>
}
""".replace("RUN:", "RUN\\3A")
CHECKED = "// RUN: mlir-opt %s --cse | FileCheck %s\n" + BODY


@pytest.mark.slow
def test_update(lit):
    tests = {
        "plain.mlir": CHECKED,
        "windows.mlir": "\ufeff" + CHECKED.replace("\n", "\r\n"),
        "prefixes.mlir": CHECKED + "// RUN: mlir-opt %s | FileCheck %s --check-prefix=RAW\n",
        "locations.mlir": CHECKED.replace("--cse", "--mlir-print-debuginfo --mlir-print-local-scope"),
        "named.mlir": "// RUN: testbench run %s -p bufferize --check\n" + BODY,
    }
    assert set(lit(tests).values()) == {"FAIL"}
    assert set(lit({}, "--update").values()) == {"FIXED"}, lit.outputs
    updated = {name: (lit.folder / name).read_bytes().decode() for name in tests}
    assert set(lit({}, "--update").values()) == set(lit({}).values()) == {"PASS"}
    assert updated == {name: (lit.folder / name).read_bytes().decode() for name in tests}

    plain = updated["plain.mlir"]
    kept = [line for line in CHECKED.replace(" // CHECK: stale", "").splitlines() if "CHECK" not in line]
    assert [line for line in plain.splitlines() if not line.startswith("// CHECK")] == kept
    assert "%[[V_0:[^ ,:)]+]] = arith.addi %[[V_arg0]], %[[V_arg0]]" in plain
    assert updated["windows.mlir"] == "\ufeff" + plain.replace("\n", "\r\n")
    assert "RAW-NEXT" in updated["prefixes.mlir"]
    assert lit({"plain.mlir": plain.replace("return %b", "return %a")})["plain"] == "FAIL"


def test_update_leaves_alone_what_it_must(lit):
    tests = {
        "fails.mlir": CHECKED + "junk\n",
        "known.mlir": "// XFAIL: *\n" + CHECKED,
        "conflict.mlir": CHECKED + "// RUN: mlir-opt %s | FileCheck %s\n",
        "too-strict.mlir": CHECKED.replace("FileCheck %s", "FileCheck %s --match-full-lines"),
    }
    assert lit(tests, "--update") == {"fails": "FAIL", "known": "XFAIL", "conflict": "UNRESOLVED", "too-strict": "FAIL"}
    assert tests == {name: (lit.folder / name).read_text() for name in tests}


PIECES = [
    "%0",
    "%a",
    " = ",
    ": ",
    "[",
    "]",
    "{",
    "}",
    "x",
    " ",
    "\n",
    '"%0"',
    "RUN:",
    "func.func @f(",
    "\\",
    "// -----",
]


@pytest.mark.slow
@settings(max_examples=150)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map(lambda pieces: "start\n" + "".join(pieces)))
def test_generated_lines_accept_their_output_and_are_stable(toolchain, output):
    checks = {"CHECK": sections(output)}
    test = rewrite("func.func @f() {}\n", checks, ["CHECK"])
    assert filecheck(test, output, subject="ir", program=toolchain.filecheck) is None
    assert rewrite(test, checks, ["CHECK"]) == test
    assert "RUN:" not in test
    assert "// -----" not in test


@given(st.lists(st.text("ab\n", min_size=1, max_size=5).map("\n".__add__), min_size=1, max_size=4))
def test_splitting_undoes_joining(texts):
    data = "// -----".join(texts).encode()
    chunks, near_misses = split(data, b"// -----")
    assert ([chunk.text.decode() for chunk in chunks], near_misses) == (texts, [])
    assert all(data.startswith(chunk.text, chunk.start) for chunk in chunks)


@given(st.text("a.*[]()\\+ ", max_size=8), st.integers(-3, 3))
def test_text_outside_a_regex_block_is_literal(text, offset):
    (expected,) = expectations("\n" * 5 + f"// expected-note-re@{offset:+} {{{{<{text}>{{{{[0-9]+}}}}}}}}")
    assert expected.line == 6 + offset
    assert expected.matches(f"<{text}>12")
    assert not expected.matches(f"<{text}>x")


@pytest.mark.slow
def test_after_an_update_a_changed_number_fails(lit):
    test = """// RUN: testbench run %s -p lower-to-llvm --entry main | FileCheck %s
func.func @main() {
  %n = arith.constant 5 : i32
  vector.print %n : i32
  return
}
"""
    assert lit({"t.mlir": test}, "--update") == {"t": "FIXED"}
    updated = (lit.folder / "t.mlir").read_text()
    changed = {f"{number}.mlir": updated.replace("constant 5", f"constant {number}") for number in (-157, -5, 50)}
    assert lit(changed) == {"t": "PASS", "-157": "FAIL", "-5": "FAIL", "50": "FAIL"}


LINES = [
    "N",
    "( N, N )",
    "  [N,   N]",
    "%0 = arith.constant N : iN",
    "func.func @f(%a: memref<Nxf32>) -> iN {",
    "N% of N",
    "",
]


@pytest.mark.slow
@settings(max_examples=60)
@given(
    st.lists(st.sampled_from(LINES), min_size=1, max_size=4).filter(any),
    st.sampled_from(["15", "51", "-5", "5.5"]),
    st.data(),
)
def test_generated_lines_refuse_any_changed_number(toolchain, lines, other, data):
    parts = "\n".join(lines).split("N")
    at = data.draw(st.integers(1, len(parts) - 1))
    output, changed = "5".join(parts), "5".join(parts[:at]) + other + "5".join(parts[at:])
    test = rewrite("", {"CHECK": sections(output)}, ["CHECK"])
    assert filecheck(test, output, subject="ir", program=toolchain.filecheck) is None
    assert filecheck(test, changed, subject="ir", program=toolchain.filecheck) is not None
