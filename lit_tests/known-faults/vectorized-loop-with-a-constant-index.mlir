// A constant in the loop gets only a vector as its replacement. An access that has it as an index goes on using the old
// constant, which is erased with the old loop.
//
// Pass: affine-super-vectorize
// Symptom: compiler crash
// Rule: Developer Guide, "Assertions and crashes in passes": no IR that verifies may crash a pass.
// Debian: shows it
// Upstream: https://github.com/llvm/llvm-project/issues/122213, https://github.com/llvm/llvm-project/pull/184614
//   (confirmed)
//
// testbench case 1: crash: affine-super-vectorize: SIGABRT (Aborted): LLVM ERROR: operation destroyed but still has uses in vectorizeLoopNest
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --affine-super-vectorize=virtual-vector-size=4

func.func @f(%cells: memref<2x8xi32>, %x: i32) {
  affine.for %i = 0 to 8 {
    %row = arith.constant 1 : index
    affine.store %x, %cells[%row, %i] : memref<2x8xi32>
  }
  return
}
