// The step of an affine.for must be positive, and here it is zero. No verifier checks that, and the dependence analysis
// divides by it.
//
// Pass: affine-loop-fusion
// Symptom: compiler crash
// Debian: does not show it, but the assertion is in upstream's source
// Upstream: https://github.com/llvm/llvm-project/issues/107812, https://github.com/llvm/llvm-project/pull/184158
//   (confirmed)
//
// testbench case 1: crash: affine-loop-fusion: divisor > 0 && "positive divisor expected" in IntegerRelation.cpp
// testbench case 1: crash: affine-loop-tile: divisor > 0 && "positive divisor expected" in IntegerRelation.cpp
// testbench case 1: crash: affine-scalrep: divisor > 0 && "positive divisor expected" in IntegerRelation.cpp
//
// REQUIRES: asserts
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --affine-loop-fusion

func.func @f(%cells: memref<4xi32>, %x: i32) {
  affine.for %i = 0 to 4 {
    affine.for %j = 0 to 4 step 0 {
      affine.store %x, %cells[%j] : memref<4xi32>
    }
  }
  affine.for %i = 0 to 4 {
  }
  return
}
