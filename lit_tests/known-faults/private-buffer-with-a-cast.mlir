// Fusion chooses to make a buffer private without looking at its other uses in the nest. It cannot redirect one that is
// not an affine access, and asserts that it did.
//
// Pass: affine-loop-fusion
// Symptom: compiler crash
// Rule: Developer Guide, "Assertions and crashes in passes": no IR that verifies may crash a pass.
// Debian: does not show it, but the assertion is in upstream's source
// Upstream: none known
//
// testbench case 1: crash: affine-loop-fusion: succeeded(res) && "replaceAllMemrefUsesWith should always succeed here" in LoopFusion.cpp
//
// REQUIRES: asserts
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --affine-loop-fusion

func.func @f(%cells: memref<8xi32>, %x: i32) {
  affine.for %i = 0 to 8 {
    affine.store %x, %cells[%i] : memref<8xi32>
  }
  affine.for %i = 0 to 4 {
    %unsized = memref.cast %cells : memref<8xi32> to memref<?xi32>
    %y = affine.load %cells[%i] : memref<8xi32>
  }
  return
}
