// The dependence graph collects every operation of a nest that touches memory. It then asks each for its memref with a
// function that knows only loads and stores.
//
// Pass: affine-loop-fusion
// Symptom: compiler crash
// Rule: Developer Guide, "Assertions and crashes in passes": no IR that verifies may crash a pass.
// Debian: does not show it, but the assertion is in upstream's source
// Upstream: https://github.com/llvm/llvm-project/issues/203762, https://github.com/llvm/llvm-project/issues/205745,
//   https://github.com/llvm/llvm-project/issues/221141, https://github.com/llvm/llvm-project/pull/224657
//
// testbench case 1: crash: affine-loop-fusion: SIGABRT (Aborted): unexpected op in Utils.cpp
//
// REQUIRES: asserts
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --affine-loop-fusion

func.func private @inspect(memref<4xi32>)

func.func @f(%cells: memref<4xi32>, %x: i32) {
  affine.for %i = 0 to 4 {
    affine.store %x, %cells[%i] : memref<4xi32>
  }
  affine.for %i = 0 to 4 {
    func.call @inspect(%cells) : (memref<4xi32>) -> ()
  }
  return
}
