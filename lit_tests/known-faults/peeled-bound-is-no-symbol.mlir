// Peeling computes the split with an affine.apply that has the loop's bounds as symbols. The index of an affine.for
// around the loop may not be one.
//
// Pass: scf-for-loop-peeling
// Symptom: invalid IR
// Rule: Developer Guide, "IR should be valid before and after each pass": what a pass leaves must verify.
// Debian: shows it
// Upstream: none known
//
// testbench case 1: rejected: scf-for-loop-peeling: dimensional operand cannot be used as a symbol
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --scf-for-loop-peeling

func.func @f() {
  %zero = arith.constant 0 : index
  %two = arith.constant 2 : index
  affine.for %row = 0 to 8 {
    scf.for %column = %zero to %row step %two {
      vector.print %column : index
    }
  }
  return
}
