"""`reference="interpreter"` in `run`, and in everything else that takes a reference."""

import json

import numpy as np
import pytest
from programs import CASES, LOWER, SCALE, command, lit_verdict, operations, pipeline_of, replaced, spmv

import testbench as tb
from testbench.passes import Pipeline

WRONG = CASES / "wrong-result"
LOAD = """
func.func @main(%m: memref<?xi32>, %from: index) -> i32 {
  %one = arith.constant 1 : index
  %at = arith.addi %from, %one : index
  %v = memref.load %m[%at] : memref<?xi32>
  return %v : i32
}"""
ADDS_UP = """
func.func @main(%n: index) -> index {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %sum = scf.for %i = %zero to %n step %one iter_args(%s = %zero) -> index {
    %next = arith.addi %s, %i : index
    scf.yield %next : index
  }
  %r = arith.muli %sum, %n : index
  return %r : index
}"""
LACKING = "%lacking = llvm.mlir.constant(0 : i8) : i8\n  return"


def judged(source, pipeline, *args, **options):
    return tb.run(source, pipeline, args=args, reference="interpreter", **options)


def test_a_right_result_is_ok(isolate):
    outcome = judged(SCALE, "end-to-end", [1, 2], 3.0, entry="scale", isolate=isolate)
    assert (outcome.status, outcome.phase, outcome.values[0].tolist()) == ("ok", "check", [3, 6])


@pytest.mark.parametrize(
    ("name", "culprit"),
    [
        ("coo-sddmm-runtime-library", "sparse-tensor-conversion"),
        ("coo-vectorized-spmv", "sparse-vectorization"),
        ("loop-fresh-tensor-hoisted", "sparsification-and-bufferization"),
    ],
)
def test_known_wrong_results_get_their_culprit(name, culprit):
    outcome = judged(case := WRONG / f"{name}.mlir", pipeline_of(case))
    assert (outcome.status.is_fault, outcome.culprit, outcome.steps_not_run) == (True, culprit, ())


def test_an_undefined_source_blames_no_pass():
    outcome = judged(LOAD, replaced("constant 1", "constant 0") + LOWER, [5, 6], 1)
    assert (outcome.status, outcome.culprit) == ("undefined", None)
    assert [(finding.kind, finding.line) for finding in outcome.findings] == [("out-of-bounds", 5)]
    with pytest.raises(tb.UsageError, match="undefined behaviour"):
        tb.reduce(LOAD, LOWER, args=([5, 6], 1), reference="interpreter")


def test_a_returned_poison_is_undefined():
    source = "func.func @main(%n: i8) -> i8 { %r = arith.addi %n, %n overflow<nsw> : i8 return %r : i8 }"
    assert [judged(source, LOWER, n).status for n in (63, 64)] == ["ok", "undefined"]


def test_a_result_that_depends_on_the_order_of_a_parallel_loop_blames_no_pass():
    source = """
    func.func @main(%m: memref<i64>) {
      scf.forall (%i) in (4) {
        %n = arith.index_cast %i : index to i64
        %old = memref.atomic_rmw assign %n, %m[] : (i64, memref<i64>) -> i64
      }
      return
    }"""
    outcome = judged(source, replaced("in (4)", "in (1)") + LOWER, np.array(9))
    assert (outcome.status, outcome.culprit) == ("unsupported", None)
    assert "depends on the order" in outcome.message


@pytest.mark.parametrize(("pipeline", "interpret"), [(LOWER, False), ("cse", True)])
def test_a_pass_that_makes_the_program_undefined_is_the_culprit(pipeline, interpret):
    outcome = judged(LOAD, replaced("constant 1", "constant 2") + pipeline, [5, 6], 0, interpret=interpret)
    assert (outcome.status, outcome.culprit) == ("undefined" if interpret else "mismatch", "edit")
    assert "after edit it is not: out-of-bounds" in outcome.message


def test_a_step_in_the_llvm_dialect_is_judged_on_the_jit():
    outcome = judged(ADDS_UP, "convert-arith-to-llvm" + replaced("llvm.mul", "llvm.add") + LOWER, 4)
    assert (outcome.status, outcome.culprit, outcome.steps_not_run) == ("mismatch", "edit", ())
    assert "llvm.mul" in outcome.ir_before


def test_a_source_that_it_cannot_run_is_never_ok():
    outcome = judged(ADDS_UP.replace("return", LACKING), LOWER, 4)
    assert (outcome.status, "llvm.mlir.constant" in outcome.message) == ("unsupported", True)


def test_no_pass_can_be_joined_to_it():
    with pytest.raises(tb.UsageError, match="untouched source"):
        tb.run(ADDS_UP, LOWER, args=(4,), reference="cse,interpreter")


def test_a_job_is_not_blamed_for_the_fault_of_its_reference_pipeline():
    outcome = tb.run(ADDS_UP, "cse," + LOWER, args=(4,), reference=replaced("muli", "addi") + LOWER)
    assert (outcome.status, outcome.culprit) == ("mismatch", None)
    assert "the interpreter agrees with this job" in outcome.message


def test_it_judges_a_sweep():
    call = {"entry": "spmv", "args": ([[1, 2, 3, 4, 0], [0, 5, 0, 0, 0]], [1, 10, 100, 1000, 10000], [0, 0])}
    swept = tb.sweep(spmv("coo-aos"), "sparse-codegen", vary={"vl": [0, 4]}, reference="interpreter", **call)
    assert [result.outcome.culprit for result in swept.results] == [None, "sparse-vectorization"]


def test_a_sweep_of_an_undefined_source_fails_even_where_a_pass_hides_that():
    source = "func.func @main() -> i8 { %p = ub.poison : i8 %dead = arith.divsi %p, %p : i8 %r = arith.constant 1 : i8"
    source += " return %r : i8 }"
    vary = {"test-convergence": ["false"], "max-iterations": [0, 1]}
    swept = tb.sweep(source, "canonicalize", vary=vary, entry="main", interpret=True)
    assert [result.outcome.status for result in swept.results] == ["undefined", "undefined"]
    with pytest.raises(tb.Failed, match="undefined"):
        swept.assert_ok()


def test_it_judges_each_toolchain_of_a_comparison(opt_program):
    case = WRONG / "loop-fresh-tensor-hoisted.mlir"
    compared = tb.compare(case, "sparsifier", toolchains=[None, opt_program], reference="interpreter")
    assert [outcome.status for outcome in compared.outcomes] == ["mismatch", "mismatch"]


def test_a_saved_test_keeps_the_reference(tmp_path):
    (file := tmp_path / "in.mlir").write_text(LOAD)
    test = tmp_path / "saved.mlir"
    flags = ("-p", LOWER, "--arg=[5, 6]", "--arg=1", "--reference", "interpreter", "--json", "--save", test)
    done = command("run", file, *flags)
    assert (done.returncode, json.loads(done.stdout)["status"]) == (1, "undefined")
    assert ("--reference interpreter" in test.read_text(), lit_verdict(test)) == (True, "FAIL")
    test.write_text(test.read_text().replace("constant 1", "constant 0"))
    assert lit_verdict(test) == "PASS"


SHORT_LOWERING = Pipeline("convert-to-llvm")


def chain(links):
    """A function with one subtraction in the middle of a long computation.

    Its memref keeps the reducer from writing the arguments into the program, which would take many more tries.
    """
    names = ["subi" if n == links // 2 else "addi" for n in range(links)]
    lines = [f"%v{n + 1} = arith.{name} %v{n}, %v{n // 2} : i64" for n, name in enumerate(names)]
    return "\n".join(["func.func @main(%v0: i64, %m: memref<i8>) -> i64 {", *lines, f"return %v{links} : i64", "}"])


@pytest.mark.slow
@pytest.mark.parametrize("reference", ["interpreter", SHORT_LOWERING], ids=["interpreter", "pipeline"])
def test_a_wrong_result_is_reduced_to_its_operation(reference):
    reduced = tb.reduce(chain(40), replaced("subi", "addi") + SHORT_LOWERING, args=(1, 0), reference=reference)
    assert (reduced.status, reduced.culprit) == ("mismatch", "edit")
    assert ("arith.subi" in reduced.source, operations(reduced.source) <= 5) == (True, True)


@pytest.mark.slow
def test_a_reduced_program_stays_defined():
    source = """
    func.func @main(%n: i64) -> i64 {
      %m = memref.alloca() : memref<i64>
      memref.store %n, %m[] : memref<i64>
      %v = memref.load %m[] : memref<i64>
      return %v : i64
    }"""
    loses_the_store = replaced("memref.store", "// memref.store")
    reduced = tb.reduce(source, loses_the_store + SHORT_LOWERING, args=(5,), reference="interpreter")
    assert (reduced.culprit, "memref.store" in reduced.source) == ("edit", True)


@pytest.mark.slow
def test_a_program_that_it_cannot_run_is_reduced_against_a_pipeline():
    source = chain(2).replace("arith.subi %v1, %v0", "llvm.sub %v1, %v0")
    reduced = tb.reduce(
        source, replaced("llvm.sub", "llvm.add") + SHORT_LOWERING, args=(1, 0), reference=SHORT_LOWERING
    )
    assert (reduced.status, reduced.culprit, "arith.addi" in reduced.source) == ("mismatch", "edit", False)
