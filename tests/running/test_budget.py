"""The copies that ran, and caps on a call's allocations, peak and copies."""

import numpy as np
import pytest
from programs import encoding, lit_verdict

import testbench as tb

SET_FIRST = """
func.func @main(%t: tensor<8xf32> ATTRIBUTES) -> f32 {
  %first = arith.constant 0 : index
  %one = arith.constant 1.0 : f32
  %set = tensor.insert %one into %t[%first] : tensor<8xf32>
  %r = func.call @last(%set) : (tensor<8xf32>) -> f32
  return %r : f32
}
func.func @last(%t: tensor<8xf32>) -> f32 {
  %last = arith.constant 7 : index
  %r = tensor.extract %t[%last] : tensor<8xf32>
  return %r : f32
}"""
IN_PLACE, COPYING = (SET_FIRST.replace("ATTRIBUTES", text) for text in ("", "{bufferization.writable = false}"))
CALL = {"entry": "main", "args": (np.arange(8, dtype=np.float32),)}
LOOP = """
func.func @main(%a: memref<4x6xi16>, %b: memref<4x6xi16>, %trips: index) {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %from = memref.subview %a[0, 0][4, 2][1, 1] : memref<4x6xi16> to memref<4x2xi16, strided<[6, 1]>>
  %to = memref.subview %b[0, 0][4, 2][1, 1] : memref<4x6xi16> to memref<4x2xi16, strided<[6, 1]>>
  memref.copy %from, %to : memref<4x2xi16, strided<[6, 1]>> to memref<4x2xi16, strided<[6, 1]>>
  scf.for %i = %zero to %trips step %one {
    memref.copy %a, %b : memref<4x6xi16> to memref<4x6xi16>
  }
  %unranked = func.call @forget(%a) : (memref<4x6xi16>) -> memref<*xi16>
  return
}
func.func private @forget(%a: memref<4x6xi16>) -> memref<*xi16> {
  %r = memref.cast %a : memref<4x6xi16> to memref<*xi16>
  return %r : memref<*xi16>
}"""


@pytest.mark.parametrize("opt_level", [0, 3])
def test_each_call_counts_the_copies_that_ran_and_no_copy_of_a_descriptor(opt_level):
    with tb.jit(LOOP, "lower-to-llvm", sanitize=True, opt_level=opt_level) as module:
        for trips in (5, 0):
            module.main(np.ones((4, 6), np.int16), np.zeros((4, 6), np.int16), trips)
            assert (module.memory.copies, module.memory.copied_bytes) == (1 + trips, 16 + 48 * trips)


@pytest.mark.slow
@pytest.mark.parametrize("reference", [None, "interpreter", "end-to-end"])
@pytest.mark.parametrize(("cap", "needed"), [("max_copies", 1), ("max_allocations", 1), ("max_peak_bytes", 32)])
def test_a_change_that_adds_a_copy_goes_over_the_budget(cap, needed, reference):
    tb.run(IN_PLACE, "end-to-end", reference=reference, **CALL, **{cap: 0}).assert_close(7)
    tb.run(COPYING, "end-to-end", reference=reference, **CALL, **{cap: needed}).assert_close(7)
    over = tb.run(COPYING, "end-to-end", reference=reference, **CALL, **{cap: needed - 1})
    assert (over.status, over.culprit) == ("mismatch", None)
    assert f"and {cap} is {needed - 1}" in over.message


@pytest.mark.slow
@pytest.mark.parametrize(("program", "verdict"), [(IN_PLACE, "PASS"), (COPYING, "FAIL")])
def test_a_run_line_and_a_saved_test_hold_the_budget(tmp_path, program, verdict):
    line = "testbench run %s -p end-to-end --entry main --arg [1,2,3,4,5,6,7,8] --max-copies 0 --max-peak-bytes 1KB"
    (tmp_path / "written.mlir").write_text(f"// RUN: {line}\n{program}")
    tb.save(tb.run(program, "end-to-end", max_copies=0, **CALL), tmp_path / "saved.mlir")
    assert "--max-copies=0" in (tmp_path / "saved.mlir").read_text()
    assert [lit_verdict(tmp_path / name) for name in ("written.mlir", "saved.mlir")] == [verdict] * 2


def test_a_budget_that_cannot_be_checked_never_passes():
    assert tb.run(COPYING, "bufferize", interpret=True, max_copies=0, **CALL).status == "unsupported"
    with pytest.raises(tb.UsageError, match="a budget needs an entry"):
        tb.run(COPYING, "end-to-end", max_copies=0)
    with pytest.raises(tb.UsageError, match="max_copies must be a whole number"):
        tb.run(COPYING, "end-to-end", max_copies=-1, **CALL)


SQUARE = "memref<4x4xi16>"
OPERANDS = f"ins(%a : {SQUARE}) outs(%b : {SQUARE})"


def twice(operation):
    loop = f"affine.for %trip = 0 to 2 {{ {operation} }}"
    return f"func.func @main(%a: {SQUARE}, %b: {SQUARE}) {{ {loop} return }}"


@pytest.mark.parametrize(
    "first",
    ["", "linalg-generalize-named-ops,", "convert-linalg-to-affine-loops,", "convert-linalg-to-parallel-loops,"],
)
def test_a_copy_that_becomes_a_loop_is_counted_once_for_each_time_that_it_runs(first):
    call = {"entry": "main", "args": tuple(np.ones((2, 4, 4), np.int16))}
    outcome = tb.run(twice(f"linalg.copy {OPERANDS}"), f"{first}lower-to-llvm,canonicalize", max_copies=0, **call)
    assert (outcome.status, outcome.memory.copies, outcome.memory.copied_bytes) == ("mismatch", 2, 64)


@pytest.mark.parametrize(
    "operation",
    [
        f"linalg.transpose {OPERANDS} permutation = [1, 0]",
        f"linalg.add ins(%a, %a : {SQUARE}, {SQUARE}) outs(%b : {SQUARE})",
        "%i = arith.constant 1 : index %pad = arith.constant 0 : i16"
        f" %v = vector.transfer_read %a[%i, %i], %pad : {SQUARE}, vector<4x2xi16>"
        " %w = arith.addi %v, %v : vector<4x2xi16>"
        f" vector.transfer_write %w, %b[%i, %i] : vector<4x2xi16>, {SQUARE}",
    ],
    ids=["transpose", "add", "vectors"],
)
def test_other_loops_are_no_copies(operation):
    call = {"entry": "main", "args": tuple(np.ones((2, 4, 4), np.int16))}
    tb.run(twice(operation), "lower-to-llvm", max_copies=0, **call).assert_ok()


def test_a_sparse_kernel_that_moves_some_elements_is_no_copy():
    dense, sparse = "tensor<2x2xf32>", f"tensor<2x2xf32, {encoding('csr')}>"
    source = f"""func.func @main(%a: {dense}, %b: {sparse}) -> {dense} {{
      %e = tensor.empty() : {dense}
      %r = linalg.add ins(%a, %b : {dense}, {sparse}) outs(%e : {dense}) -> {dense}
      return %r : {dense}
    }}"""
    tb.run(source, "sparse-codegen", entry="main", args=([[1, 2], [3, 4]], [[1, 0], [0, 1]]), max_copies=0).assert_ok()
