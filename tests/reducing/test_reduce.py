import json
import re
import signal
import subprocess
import sys

import pytest
from programs import CASES, COMPILER_CRASH, FAULTS, LOWER, SCALE, command, hear_ctrl_c, lit_verdict, operations

import testbench as tb

HOIST = f"func.func({COMPILER_CRASH[1]})"


def tangled(steps):
    """One function in which every value feeds the next, with the dead block that crashes in its middle."""
    lines = ["func.func @long(%v0: i32, %n: index) -> i32 {", "%one = arith.constant 1 : index"]
    for n in range(steps):
        if n == steps // 2:
            lines += ["cf.br ^on", "^never:", "%t = memref.alloc() : memref<13xi32>"]
            lines += [f"memref.store %v{n}, %t[%n] : memref<13xi32>", "cf.br ^on", "^on:"]
        loop = f"""scf.for %i = %one to %n step %one iter_args(%a = %v{n}) -> i32 {{
          %b = arith.muli %a, %v{n // 2} : i32
          scf.yield %b : i32
        }}"""
        lines.append(f"%v{n + 1} = " + (f"arith.subi %v{n}, %v{n // 3} : i32" if n % 4 else loop))
    return "\n".join([*lines, f"return %v{steps} : i32", "}"])


def test_a_crash_in_one_long_function_shrinks_with_its_pipeline():
    pipeline = f"symbol-dce,{HOIST},canonicalize{{max-iterations=3}}"
    reduced = tb.reduce(tangled(60), pipeline)
    assert reduced.signature == tb.run(tangled(60), pipeline).signature
    assert operations(reduced.source) <= 6
    assert reduced.pipeline == f"builtin.module({HOIST})"
    assert "13x" not in reduced.source


@pytest.mark.slow
def test_the_result_is_the_same_for_any_number_of_workers():
    assert tb.reduce(tangled(12), HOIST, workers=1).source == tb.reduce(tangled(12), HOIST, workers=3).source


@pytest.mark.slow
def test_a_registered_pipeline_gives_way_to_its_culprit(assertions):
    source = (CASES / "crash" / "iterator-dense-input.mlir").read_text() + SCALE
    reduced = tb.reduce(source, "sparsifier{vl=4 sparse-emit-strategy=sparse-iterator}")
    assert reduced.pipeline == "builtin.module(sparsification{sparse-emit-strategy=sparse-iterator})"
    assert "@scale" not in reduced.source


@pytest.mark.slow
def test_a_memory_finding_keeps_its_kind():
    case = CASES / "memory" / "read-after-free.mlir"
    reduced = tb.reduce(case.read_text() + "func.func @idle() { return }", LOWER, entry="main", sanitize=True)
    assert [finding.kind for finding in reduced.findings] == ["use-after-free"]
    assert operations(reduced.source) <= 7
    # As small as it can be with the index 2 inside it.
    assert "memref<3xi64>" in reduced.source


OVERRUNS = {
    "store": "scf.for %i = %zero to %n step %one { memref.store %v, %m[%i] : memref<4xf32> }",
    "masked": """%mask = vector.create_mask %n : vector<8xi1> %all = vector.broadcast %v : f32 to vector<8xf32>
      vector.maskedstore %m[%zero], %mask, %all : memref<4xf32>, vector<8xi1>, vector<8xf32>""",
    "copy": """%s = memref.reinterpret_cast %m to offset: [0], sizes: [2], strides: [%n] : memref<4xf32> to STRIDED
      memref.copy %s, %s : STRIDED to STRIDED""".replace("STRIDED", "memref<2xf32, strided<[?]>>"),
}


@pytest.mark.slow
@pytest.mark.parametrize("overrun", OVERRUNS)
def test_a_reduced_overrun_passes_once_it_is_mended(overrun, tmp_path):
    source = f"""
    func.func @main() {{
      %zero = arith.constant 0 : index
      %one = arith.constant 1 : index
      %n = arith.constant 5 : index
      %v = arith.constant 1.0 : f32
      %m = memref.alloc() : memref<4xf32>
      {OVERRUNS[overrun]}
      memref.dealloc %m : memref<4xf32>
      return
    }}"""
    tb.save(tb.reduce(source, LOWER, entry="main", sanitize=True), test := tmp_path / "t.mlir")
    assert lit_verdict(test) == "FAIL"
    assert "memref.dealloc" in test.read_text()
    test.write_text(re.sub(r"memref<\d+xf32>", "memref<64xf32>", test.read_text()))
    assert lit_verdict(test) == "PASS"


@pytest.mark.slow
def test_a_timeout_keeps_its_loop():
    source = "func.func @idle() { return }\nfunc.func @spin() {\ncf.br ^again\n^again:\ncf.br ^again\n}"
    reduced = tb.reduce(source, "convert-to-llvm", entry="spin", timeout=1)
    assert (reduced.status, reduced.phase) == ("timeout", "run")
    assert "@idle" not in reduced.source


@pytest.mark.slow
def test_a_wrong_result_stays_wrong_and_gains_no_undefined_behaviour():
    case = CASES / "wrong-result" / "loop-fresh-tensor-hoisted.mlir"
    reduced = tb.reduce(case, "sparsifier", reference="end-to-end")
    assert (reduced.status, reduced.culprit) == ("mismatch", "sparsification-and-bufferization")
    assert operations(reduced.source) < operations(case.read_text())
    tb.run(reduced.source, "end-to-end", entry="main", sanitize=True).assert_ok()


@pytest.mark.slow
def test_an_input_with_undefined_behaviour_is_not_blamed_on_the_compiler():
    source = """
    func.func @main() {
      %at, %v = func.call @pair() : () -> (index, i32)
      %zero = arith.constant 0 : index
      %one = arith.constant 1 : index
      %rows = memref.alloc() : memref<2x2xi32>
      memref.store %v, %rows[%one, %zero] : memref<2x2xi32>
      %r = memref.load %rows[%zero, %at] : memref<2x2xi32>
      vector.print %r : i32
      return
    }
    func.func @pair() -> (index, i32) {
      %at = arith.constant 2 : index
      %v = arith.constant 7 : i32
      return %at, %v : index, i32
    }"""
    with pytest.raises(tb.UsageError, match="undefined behaviour"):
        tb.reduce(source, f"generate-runtime-verification,{LOWER}", reference=LOWER)


def test_text_that_does_not_parse_is_reduced_by_lines():
    reduced = tb.reduce(SCALE.replace("arith.mulf", "arith.mulch") + FAULTS)
    assert "arith.mulch" in reduced.message
    assert len(reduced.source.strip().splitlines()) <= 3


def test_what_cannot_be_reduced_is_refused():
    with pytest.raises(tb.UsageError, match="does not fail"):
        tb.reduce(SCALE, "bufferize")
    with pytest.raises(tb.UsageError, match="give a reference"):
        tb.reduce(SCALE, "end-to-end", entry="scale", args=([1.0], 2.0), expect=[[3.0]])


@pytest.mark.slow
def test_an_opt_program_reduces_too(opt_program):
    assert operations(tb.reduce(tangled(8), HOIST, toolchain=opt_program).source) <= 6


def test_the_command_writes_a_failing_test_and_a_report(tmp_path):
    file, out = tmp_path / "mon entrée.mlir", tmp_path / "small one.mlir"
    file.write_bytes(written := b"\xef\xbb\xbf" + tangled(8).replace("\n", "\r\n").encode())
    done = command("reduce", file, "-p", HOIST, "-o", out, "--report", "--json")
    assert (done.returncode, json.loads(done.stdout)["status"]) == (0, "crash")
    assert "operations" in done.stderr
    assert file.read_bytes() == written
    assert "RUN: mlir-opt %s" in out.read_text()
    assert lit_verdict(out) == "FAIL"
    report = out.with_suffix(".md")
    assert "mlir-opt 'small one.mlir'" in report.read_text()
    assert tb.replay(report).verdict == "still there"


def test_the_command_overwrites_nothing_of_the_users(tmp_path):
    file, other = tmp_path / "in.mlir", tmp_path / "other.mlir"
    for path in (file, other):
        path.write_text(tangled(4))
    for out in (file, other):
        assert command("reduce", file, "-p", HOIST, "-o", out).returncode == 2
        assert out.read_text() == tangled(4)


@pytest.mark.slow
def test_the_command_replaces_only_its_own_unedited_work_on_the_same_input(tmp_path):
    def reduce(steps):
        (tmp_path / "in.mlir").write_text(tangled(steps))
        return command("reduce", "in.mlir", "-p", HOIST, "-o", "out.mlir", "--report", cwd=tmp_path)

    assert reduce(2).returncode == reduce(2).returncode == 0
    assert "another program" in reduce(3).stderr
    report = tmp_path / "out.md"
    report.write_text(edited := report.read_text() + "My own analysis.\n")
    assert "was edited" in reduce(2).stderr
    assert report.read_text() == edited


def test_a_reduction_that_may_not_replace_an_older_test_is_kept_beside_it(tmp_path):
    (tmp_path / "in.mlir").write_text(tangled(2))
    (tmp_path / "out.mlir").write_text(older := "// testbench case 1: ok\n// RUN: true\n")
    assert command("reduce", "in.mlir", "-p", HOIST, "-o", "out.mlir", cwd=tmp_path).stdout == "wrote out-2.mlir\n"
    assert ((tmp_path / "out.mlir").read_text(), lit_verdict(tmp_path / "out-2.mlir")) == (older, "FAIL")


def test_ctrl_c_keeps_the_best_so_far(tmp_path):
    file, out = tmp_path / "in.mlir", tmp_path / "out.mlir"
    file.write_text(tangled(400))
    words = [sys.executable, "-m", "testbench", "reduce", file, "-p", HOIST, "-o", out]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True, preexec_fn=hear_ctrl_c) as process:
        assert "operations" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == 0
    assert tb.run(out, HOIST).status == "crash"
    assert operations(out.read_text()) > 6
