"""The interpreter as an executor. tests/interpret has the meanings of its operations."""

import json

import numpy as np
import pytest
import scipy.sparse as sp
from programs import LEVELS, SCALE, command, encoding, identity, lit_verdict, replaced, spmv

import testbench as tb

MISBEHAVING = """
func.func @divide(%a: i32, %b: i32) -> i32 {
  %r = arith.divsi %a, %b : i32
  return %r : i32
}
func.func @unset() -> tensor<2xf32> {
  %r = tensor.empty() : tensor<2xf32>
  return %r : tensor<2xf32>
}
func.func @stale() -> f32 {
  %m = memref.alloc() : memref<f32>
  memref.dealloc %m : memref<f32>
  %r = memref.load %m[] : memref<f32>
  return %r : f32
}
func.func @insist(%truth: i1) {
  cf.assert %truth, "the invariant broke"
  return
}
func.func @spin() {
  vector.print str "begun"
  cf.br ^again
^again:
  cf.br ^again
}
func.func @hog(%n: index) -> memref<?xi8> {
  %m = memref.alloc(%n) : memref<?xi8>
  return %m : memref<?xi8>
}
func.func @recurse() {
  call @recurse() : () -> ()
  return
}
func.func private @elsewhere()
func.func @leave() {
  call @elsewhere() : () -> ()
  return
}"""
COUNTER = """
memref.global "private" @total : memref<i32> = dense<5>
func.func @add(%n: i32) -> i32 {
  %m = memref.get_global @total : memref<i32>
  %old = memref.atomic_rmw addi %n, %m[] : (i32, memref<i32>) -> i32
  return %old : i32
}
func.func @least(%n: i32, %m: memref<i32>) {
  %old = memref.atomic_rmw minu %n, %m[] : (i32, memref<i32>) -> i32
  return
}
func.func @write_then_read(%to: memref<1xi32>, %from: memref<1xi32>, %n: i32) -> i32 {
  %zero = arith.constant 0 : index
  memref.store %n, %to[%zero] : memref<1xi32>
  %r = memref.load %from[%zero] : memref<1xi32>
  return %r : i32
}"""
SCALING = {"entry": "scale", "args": ([1, 2], 3.0), "interpret": True}


def interpret(entry, *args, **options):
    return tb.run(MISBEHAVING, entry=entry, args=args, interpret=True, **options)


def test_its_results_are_checked(isolate):
    tb.run(SCALE, expect=[[3, 6]], isolate=isolate, **SCALING).assert_ok()
    assert tb.run(SCALE, expect=[[3, 7]], isolate=isolate, **SCALING).status == "mismatch"


@pytest.mark.parametrize(
    ("call", "kind", "line"),
    [(("divide", 1, 0), "division-by-zero", 3), (("unset",), "uninitialised", 8), (("stale",), "use-after-free", 13)],
)
def test_undefined_behaviour_has_a_kind_and_a_line(call, kind, line, isolate):
    outcome = interpret(*call, isolate=isolate)
    assert (outcome.status, outcome.culprit) == ("undefined", None)
    assert [(finding.kind, finding.line) for finding in outcome.findings] == [(kind, line)]


def test_a_finding_names_the_line_of_the_source_after_passes():
    (finding,) = tb.run(MISBEHAVING, "cse", entry="stale", interpret=True).findings
    assert (finding.allocation_line, finding.free_line, finding.line) == (11, 12, 13)


def test_a_failed_assertion_is_a_crash_as_in_compiled_code():
    outcome = interpret("insist", False)
    assert (outcome.status, outcome.message) == ("crash", "cf.assert failed: the invariant broke\n  on line 17")


def test_the_limits_hold():
    outcome = interpret("spin", timeout=0.5)
    assert outcome.status == "timeout"
    assert interpret("spin", output_limit=2).status == "resource-limit"
    assert {interpret("hog", size).status for size in (1 << 45, 1 << 62)} == {"resource-limit"}
    assert interpret("recurse").status == "resource-limit"


def test_what_it_lacks_is_named():
    outcome = interpret("leave")
    assert (outcome.status, "@elsewhere" in outcome.message) == ("unsupported", True)
    assert interpret("divide", 1, 1, sanitize=True).status == "unsupported"
    with pytest.raises(tb.UsageError, match="needs an entry"):
        tb.run(SCALE, interpret=True)


def check_the_counter(**options):
    with tb.jit(COUNTER, interpret=True, **options) as module:
        assert [module.add(2), module.add(-10), module.add(0)] == [5, 7, -3]
        module.least(9, cell := np.array(-1, np.int32))
        assert cell == 9
        pair = np.array([1, 2], np.int32)
        assert [module.write_then_read(pair[:1], pair[1:], 7), module.write_then_read(pair[1:], pair[1:], 8)] == [2, 8]
        assert pair.tolist() == [7, 8]


def test_a_module_keeps_its_globals_and_writes_its_arguments_in_place(isolate):
    check_the_counter(isolate=isolate)


def test_another_version_of_mlir_means_the_same(other_python):
    check_the_counter(toolchain=other_python)


def test_a_module_can_be_called_after_undefined_behaviour():
    with tb.jit(MISBEHAVING, interpret=True) as module:
        with pytest.raises(tb.Failed, match="division-by-zero"):
            module.divide(1, 0)
        assert module.divide(7, 2) == 3


@pytest.mark.parametrize("executor", [{"interpret": True}, {"pipeline": "lower-to-llvm"}], ids=["interpreter", "jit"])
def test_vectors_cross_a_call(executor):
    source = """
    func.func @f(%first: i8, %a: vector<2x3xf32>, %mask: vector<2x3xi1>, %z: vector<f64>)
        -> (i8, vector<2x3xf32>, vector<2x3xi1>, vector<f64>) {
      %negated = arith.negf %a : vector<2x3xf32>
      %r = arith.select %mask, %a, %negated : vector<2x3xi1>, vector<2x3xf32>
      %larger = arith.cmpf ogt, %a, %negated : vector<2x3xf32>
      return %first, %r, %larger, %z : i8, vector<2x3xf32>, vector<2x3xi1>, vector<f64>
    }"""
    a, mask = np.array([[1, -2, 3], [-4, -5, 6]], np.float32), np.array([[1, 0, 0], [0, 1, 1]], bool)
    expected = (-1, np.where(mask, a, -a), a > 0, 2.5)
    tb.run(source, entry="f", args=(-1, a, mask, 2.5), expect=expected, **executor).assert_ok()
    assert tb.run(identity("vector<[2]xf32>"), entry="f", args=([1, 2],), **executor).status == "unsupported"


@pytest.mark.parametrize("levels", LEVELS)
def test_sparse_tensors_cross_a_call(levels):
    a = sp.csr_array(np.array([[1.0, 0, 2, 0, 0, 0], [0, 0, 0, 0, 0, 3]]))
    with tb.jit(identity(f"tensor<2x6xf64, {encoding(levels)}>") + spmv(levels), interpret=True) as module:
        assert np.array_equal(module.f(a).toarray(), a.toarray())
        assert np.array_equal(module.spmv(a, np.arange(6.0), np.zeros(2)), a @ np.arange(6.0))


@pytest.mark.parametrize(
    ("pipeline", "is_compiled"),
    [
        ("bufferize,dealloc,convert-linalg-to-loops", False),
        ("convert-arith-to-llvm", True),
        ("bufferize,convert-linalg-to-loops,finalize-memref-to-llvm", True),
    ],
)
def test_half_lowered_ir_runs_and_says_if_the_jit_ran_it(pipeline, is_compiled):
    outcome = tb.run(SCALE, pipeline, expect=[[3, 6]], **SCALING)
    outcome.assert_ok()
    assert ("not interpreted" in str(outcome)) == ("not interpreted" in outcome._repr_html_()) == is_compiled


LOAD = """func.func @main(%m: memref<2x2xi8>, %i: index) -> i8 {
  %zero = arith.constant 0 : index
  %v = memref.load %m[%zero, %i] : memref<2x2xi8>
  %r = memref.atomic_rmw addi %v, %m[%zero, %zero] : (i8, memref<2x2xi8>) -> i8
  vector.print %v : i8
  return %r : i8
}"""


def loaded(index, pipeline, source=LOAD):
    return tb.run(source, pipeline, entry="main", args=([[1, 2], [3, 4]], index), interpret=True)


@pytest.mark.parametrize("pipeline", ["convert-arith-to-llvm", "finalize-memref-to-llvm", "lower-to-llvm"])
def test_undefined_behaviour_is_found_although_the_jit_runs_the_ir(pipeline):
    sound, past_the_row = loaded(1, pipeline), loaded(2, pipeline)
    assert (sound.status, sound.stdout, sound.memrefs[0][0, 0]) == ("ok", "2\n", 3)
    assert (past_the_row.status, [finding.line for finding in past_the_row.findings]) == ("undefined", [3])


def test_a_bad_access_that_a_pass_adds_is_found_although_the_jit_runs_the_ir():
    assert loaded(1, replaced("constant 0", "constant 2") + "lower-to-llvm").status == "memory-error"


def test_what_the_interpreter_cannot_run_in_any_form_is_unsupported():
    timed = (
        LOAD.replace("  return", "  %t = call @rtclock() : () -> f64 return") + "func.func private @rtclock() -> f64"
    )
    assert loaded(1, "lower-to-llvm", timed).status == "unsupported"


def test_an_opt_program_can_be_the_compiler(opt_program):
    tb.run(SCALE, "bufferize", expect=[[3, 6]], toolchain=opt_program, **SCALING).assert_ok()


def test_the_command_reports_and_saves_undefined_behaviour(tmp_path):
    (file := tmp_path / "in.mlir").write_text(MISBEHAVING)
    test = tmp_path / "saved.mlir"
    done = command("run", file, "--entry=divide", "--arg=1", "--arg=0", "--interpret", "--json", "--save", test)
    printed = json.loads(done.stdout)
    assert (done.returncode, printed["status"], printed["findings"][0]["line"]) == (1, "undefined", 3)
    assert lit_verdict(test) == "FAIL"
    test.write_text(test.read_text().replace("arith.divsi", "arith.addi"))
    assert lit_verdict(test) == "PASS"


def test_a_report_cannot_reach_the_jit_through_the_interpreter():
    report = """Run `mlir-opt in.mlir --cse` on this:
```mlir
llvm.func @getpid() -> i32
func.func @main() {
  %pid = llvm.call @getpid() : () -> i32
  vector.print %pid : i32
  return
}
```"""
    outcome = tb.replay(report, entry="main", interpret=True).outcome
    assert (outcome.status, outcome.stdout) == ("unsupported", "")
