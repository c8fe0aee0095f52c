// createPrivateMemRef reads the lower bound of a buffer's first dimension, and a buffer of rank zero has none.
//
// Pass: affine-loop-fusion
// Symptom: compiler crash
// Rule: Developer Guide, "Assertions and crashes in passes": no IR that verifies may crash a pass.
// Debian: does not show it, but the assertion is in upstream's source
// Upstream: none known
//
// testbench case 1: crash: affine-loop-fusion: idx < size() in createPrivateMemRef
//
// REQUIRES: asserts
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --affine-loop-fusion

func.func @f(%x: i32) {
  %cell = memref.alloc() : memref<i32>
  affine.for %i = 0 to 1 {
    affine.store %x, %cell[] : memref<i32>
  }
  affine.for %i = 0 to 1 {
    %y = affine.load %cell[] : memref<i32>
  }
  return
}
