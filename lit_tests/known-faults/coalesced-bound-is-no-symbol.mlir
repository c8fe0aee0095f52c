// affine::coalesceLoops uses the loops' upper bounds and their product as symbols. A bound that depends on the index of
// a loop further out is not one.
//
// Pass: affine-loop-coalescing
// Symptom: invalid IR
// Rule: Developer Guide, "IR should be valid before and after each pass": what a pass leaves must verify.
// Debian: shows it
// Upstream: none known
//
// testbench case 1: rejected: affine-loop-coalescing: 'affine.for' op operand cannot be used as a symbol
// testbench case 1: rejected: affine-loop-coalescing: dimensional operand cannot be used as a symbol
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --affine-loop-coalescing

func.func @f(%cells: memref<4x3xi32>, %x: i32) {
  affine.for %size = 1 to 5 {
    affine.for %row = 0 to affine_map<(n) -> (n)>(%size) {
      affine.for %column = 0 to 3 {
        affine.store %x, %cells[%row, %column] : memref<4x3xi32>
      }
    }
  }
  return
}
