// vectorizeOperand gives null for the index of the vectorized loop. vectorizeAffineForOp does not check for that when
// it vectorizes an inner loop's initial values, and builds the new loop from it.
//
// Pass: affine-super-vectorize
// Symptom: compiler crash
// Rule: Developer Guide, "Assertions and crashes in passes": no IR that verifies may crash a pass.
// Debian: shows it
// Upstream: none known
//
// testbench case 1: crash: affine-super-vectorize: SIGSEGV (Segmentation fault) in vectorizeAffineForOp
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --affine-super-vectorize=virtual-vector-size=4

func.func @f() {
  affine.for %i = 0 to 8 {
    %last = affine.for %j = 0 to 3 iter_args(%x = %i) -> index {
      %twice = arith.addi %x, %x : index
      affine.yield %twice : index
    }
  }
  return
}
