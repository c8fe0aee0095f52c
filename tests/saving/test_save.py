import json
import re
import resource
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from programs import CASES, COMPILER_CRASH, EXAMPLES, LOWER, SCALE, command, lit_verdict, pipeline_of, spmv

import testbench as tb

X = np.array([1, 2], np.float32)
MATRIX = np.array([[1.0, 2, 3, 4], [0, 5, 0, 0], [6, 0, 0, 7]])
POWERS = np.array([1.0, 10, 100, 1000])


def saved(outcome, folder):
    tb.save(outcome, path := folder / "saved 100%.mlir")
    return path


def test_a_good_call_is_pinned_to_its_values_with_stock_tools(tmp_path):
    test = saved(tb.run(SCALE, "end-to-end", entry="scale", args=(X, 3.0)), tmp_path)
    assert "mlir-runner" in test.read_text()
    assert lit_verdict(test) == "PASS"
    test.write_text(test.read_text().replace("arith.mulf", "arith.addf"))
    assert lit_verdict(test) == "FAIL"


def test_a_wrong_result_asks_for_the_right_values(tmp_path):
    call = {"entry": "spmv", "args": (sp.coo_array(MATRIX), POWERS, np.zeros(3)), "expect": MATRIX @ POWERS}
    test = saved(tb.run(spmv("coo-aos"), "sparsifier{enable-runtime-library=false vl=4}", **call), tmp_path)
    assert "( 4321, 50, 7006 )" in test.read_text()
    assert lit_verdict(test) == "FAIL"
    test.write_text(test.read_text().replace(" vl=4", ""))
    assert lit_verdict(test) == "PASS"


def test_large_arguments_go_into_files_beside_the_test(tmp_path):
    a = sp.random_array((300, 200), density=0.05, format="csr", rng=0)
    outcome = tb.run(EXAMPLES / "spmv.mlir", "sparse-codegen", entry="spmv", args=(a, np.ones(200), np.zeros(300)))
    test = saved(outcome, tmp_path)
    assert lit_verdict(test) == "PASS"
    np.save(tmp_path / f"{test.stem}.arg1.npy", np.zeros(200))
    assert lit_verdict(test) == "FAIL"


def test_a_memref_argument_is_saved_as_it_was_before_the_call(tmp_path):
    source = """func.func @double(%m: memref<2xf32>) {
      linalg.add ins(%m, %m : memref<2xf32>, memref<2xf32>) outs(%m : memref<2xf32>)
      return
    }"""
    test = saved(tb.run(source, LOWER, entry="double", args=(X.copy(),)), tmp_path)
    assert "--arg=[1.0, 2.0]" in test.read_text()
    assert lit_verdict(test) == "PASS"


def test_a_memory_finding_fails_its_test(tmp_path):
    case = CASES / "memory" / "read-after-free.mlir"
    assert lit_verdict(saved(tb.run(case, pipeline_of(case), entry="main", sanitize=True), tmp_path)) == "FAIL"


@pytest.mark.parametrize(("pattern", "verdict"), [("memref<", "PASS"), ("tensor<", "FAIL")])
def test_directives_come_along(pattern, verdict, tmp_path):
    assert lit_verdict(saved(tb.run(SCALE, "bufferize", check=f"CHECK: {pattern}"), tmp_path)) == verdict


def test_the_sources_own_lit_lines_stay_text(tmp_path):
    file, culprit = COMPILER_CRASH
    source = f"// XFAIL: *\n// RUN: touch {tmp_path}/ran\n{file.read_text()}"
    assert lit_verdict(saved(tb.run(source, f"func.func({culprit})"), tmp_path)) == "FAIL"
    assert not (tmp_path / "ran").exists()


def test_only_a_saved_test_is_replaced(tmp_path):
    outcome = tb.run(SCALE, "cse")
    test = saved(outcome, tmp_path)
    tb.save(tb.run(SCALE, "bufferize"), test)
    assert "one-shot-bufferize" in test.read_text()
    test.write_text("mine")
    with pytest.raises(tb.UsageError, match="did not write it"):
        tb.save(outcome, test)
    assert test.read_text() == "mine"


def large_call(pipeline="end-to-end", size=5000):
    return tb.run(SCALE, pipeline, entry="scale", args=(np.arange(size, dtype=np.float32), 2.0))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.slow
@pytest.mark.parametrize(
    "edit",
    [
        lambda test: test.write_text("// XFAIL: *\n" + test.read_text()),
        lambda test: test.write_text(test.read_text().replace("-O0", "-O3")),
        lambda test: test.write_text(re.sub(".*digests.*\n", "// My note.\n", test.read_text())),
        lambda test: np.save(test.with_suffix(".arg0.npy"), np.ones(5000, np.float32)),
    ],
)
def test_an_edited_test_is_never_replaced(edit, tmp_path):
    edit(test := saved(large_call(), tmp_path))
    before = contents(tmp_path)
    with pytest.raises(tb.UsageError, match="was edited"):
        tb.save(large_call(), test)
    assert contents(tmp_path) == before


def test_a_test_of_another_program_is_never_replaced(tmp_path):
    test = saved(tb.run(SCALE, "cse"), tmp_path)
    with pytest.raises(tb.UsageError, match="another program"):
        tb.save(tb.run(SCALE.replace("mulf", "addf"), "cse"), test)
    assert "mulf" in test.read_text()


def test_the_same_program_is_replaced_with_its_files_whatever_its_line_endings(tmp_path):
    test = saved(large_call(), tmp_path)
    test.write_text(test.read_text(), encoding="utf-8-sig", newline="\r\n")
    tb.save(large_call("cse,end-to-end", 6000), test)
    assert lit_verdict(test) == "PASS"
    tb.save(tb.run(SCALE, "cse"), test)
    assert list(tmp_path.iterdir()) == [test]


def test_a_full_disk_leaves_the_old_test_whole(tmp_path):
    test = saved(large_call(), tmp_path)
    before, larger = contents(tmp_path), large_call(size=100_000)
    # Python ignores SIGXFSZ, so a write past this limit fails as on a full disk.
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, limits[1]))
    try:
        with pytest.raises(tb.UsageError, match="cannot write"):
            tb.save(larger, test)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents(tmp_path) == before


def test_a_full_disk_behind_standard_output_is_a_clear_error():
    with Path("/dev/full").open("w") as full:
        words = [sys.executable, "-m", "testbench", "run", EXAMPLES / "chain.mlir"]
        done = subprocess.run(words, stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    assert (done.returncode, done.stderr) == (2, "error: cannot write the output: No space left on device\n")


def test_the_command_saves(tmp_path):
    done = command(
        "run", EXAMPLES / "chain.mlir", "-p", "bufferize,dealloc", "--check", "--save", tmp_path / "t.mlir", "--json"
    )
    assert json.loads(done.stdout)["status"] == "ok"
    assert lit_verdict(tmp_path / "t.mlir") == "PASS"


@pytest.mark.slow
def test_a_test_pins_the_interpreters_value_and_never_the_compilers(tmp_path):
    # convert-scf-to-cf looks at only 32 bits of the key.
    source = """func.func @pick(%key: index) -> i32 {
      %r = scf.index_switch %key -> i32
      case 1 { %one = arith.constant 111 : i32 scf.yield %one : i32 }
      default { %other = arith.constant 999 : i32 scf.yield %other : i32 }
      return %r : i32
    }"""
    for reference in (None, "lower-to-llvm"):
        outcome = tb.run(source, "lower-to-llvm", entry="pick", args=(2**32 + 1,), reference=reference)
        assert (outcome.status, outcome.values) == ("ok", (111,))
        tb.save(outcome, tmp_path / "t.mlir")
        assert "CHECK: {{^ *}}999" in (tmp_path / "t.mlir").read_text()
        assert lit_verdict(tmp_path / "t.mlir") == "FAIL"


def test_values_that_only_the_compiler_gave_are_marked(tmp_path):
    source = "func.func @main() -> i32 { %x = llvm.mlir.constant(6 : i32) : i32 return %x : i32 }"
    tb.save(tb.run(source, "lower-to-llvm", entry="main"), tmp_path / "t.mlir")
    assert "the values are the compiler's own" in (tmp_path / "t.mlir").read_text()
