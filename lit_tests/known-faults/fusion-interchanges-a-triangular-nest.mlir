// Before it looks for a producer, the pass moves the parallel loops of each nest outwards. It does so even with a loop
// whose bound uses the counter of the loop around it.
//
// Pass: affine-loop-fusion
// Symptom: invalid IR
// Rule: Developer Guide, "IR should be valid before and after each pass": what a pass leaves must verify.
// Debian: shows it
// Upstream: none known
//
// testbench case 1: rejected: affine-loop-fusion: operand #N does not dominate this use
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --affine-loop-fusion

func.func @f(%cells: memref<4xi32>, %x: i32) {
  // The pass looks only at a block that has two loops.
  affine.for %i = 0 to 1 {
  }
  affine.for %i = 0 to 4 {
    affine.for %j = 0 to affine_map<(i) -> (i + 1)>(%i) {
      affine.store %x, %cells[%j] : memref<4xi32>
    }
  }
  return
}
