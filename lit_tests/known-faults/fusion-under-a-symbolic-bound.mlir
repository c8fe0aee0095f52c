// isMaximal subtracts the trips of the slice from those of its loop without aligning their symbols. Only one of the two
// sets has a symbol if only the consumer has a variable bound.
//
// Pass: affine-loop-fusion
// Symptom: compiler crash
// Rule: Developer Guide, "Assertions and crashes in passes": no IR that verifies may crash a pass.
// Debian: does not show it, but the assertion is in upstream's source
// Upstream: https://github.com/llvm/llvm-project/issues/206081, https://github.com/llvm/llvm-project/pull/206236
//
// testbench case 1: crash: affine-loop-fusion: space.isCompatible(set.getSpace()) && "Spaces should match" in PresburgerRelation.cpp
//
// REQUIRES: asserts
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --affine-loop-fusion=maximal

func.func @f(%cells: memref<8xi32>, %x: i32, %n: index) {
  affine.for %i = 0 to 8 {
    affine.store %x, %cells[%i] : memref<8xi32>
  }
  affine.for %i = 0 to min affine_map<()[n] -> (n, 4)>()[%n] {
    %y = affine.load %cells[%i] : memref<8xi32>
  }
  return
}
