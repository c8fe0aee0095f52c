// A store whose indices do not depend on the vectorized loop becomes a vector.transfer_write with a broadcast, which
// only a read may have.
//
// Pass: affine-super-vectorize
// Symptom: invalid IR
// Rule: Developer Guide, "IR should be valid before and after each pass": what a pass leaves must verify.
// Debian: shows it
// Upstream: https://github.com/llvm/llvm-project/pull/184618 (confirmed)
//
// testbench case 1: rejected: affine-super-vectorize: 'vector.transfer_write' op should not have broadcast dimensions
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --affine-super-vectorize=virtual-vector-size=4

func.func @f(%cells: memref<4xi32>, %x: i32) {
  affine.for %i = 0 to 1 {
    affine.store %x, %cells[2] : memref<4xi32>
  }
  return
}
