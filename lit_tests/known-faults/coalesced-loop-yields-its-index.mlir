// coalesceLoops notes what the inner scf.for yields, and then inlines its body. If that is the inner index, it goes on
// to use a block argument that has been freed.
//
// Pass: affine-loop-coalescing
// Symptom: compiler crash
// Rule: Developer Guide, "Assertions and crashes in passes": no IR that verifies may crash a pass.
// Debian: shows it
// Upstream: https://github.com/llvm/llvm-project/issues/216903, https://github.com/llvm/llvm-project/pull/217510
//   (confirmed)
//
// testbench case 1: crash: affine-loop-coalescing: SIGSEGV (Segmentation fault) in mlir::coalesceLoops
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --affine-loop-coalescing

func.func @f(%rows: index, %columns: index) -> index {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %last = scf.for %row = %zero to %rows step %one iter_args(%outer = %zero) -> index {
    %seen = scf.for %column = %zero to %columns step %one iter_args(%inner = %outer) -> index {
      scf.yield %column : index
    }
    scf.yield %seen : index
  }
  return %last : index
}
