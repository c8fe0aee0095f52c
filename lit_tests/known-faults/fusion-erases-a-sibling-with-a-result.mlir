// Sibling fusion copies one loop into another that reads the same buffer, and erases it though its result is still
// used.
//
// Pass: affine-loop-fusion
// Symptom: compiler crash
// Rule: Developer Guide, "Assertions and crashes in passes": no IR that verifies may crash a pass.
// Debian: shows it
// Upstream: https://github.com/llvm/llvm-project/issues/216464, https://github.com/llvm/llvm-project/pull/216564,
//   https://github.com/llvm/llvm-project/pull/212936
//
// testbench case 1: crash: affine-loop-fusion: SIGABRT (Aborted): LLVM ERROR: operation destroyed but still has uses in GreedyFusion::fuseWithSiblingNodes
//
// REQUIRES: asserts
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --affine-loop-fusion

func.func @f(%cells: memref<6xi32>, %start: i32) -> i32 {
  affine.for %i = 0 to 1 {
    %x = affine.load %cells[0] : memref<6xi32>
  }
  %last = affine.for %i = 0 to 6 iter_args(%before = %start) -> i32 {
    %x = affine.load %cells[%i] : memref<6xi32>
    affine.yield %x : i32
  }
  return %last : i32
}
