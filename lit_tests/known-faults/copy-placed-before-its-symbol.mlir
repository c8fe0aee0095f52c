// A pure operation on symbols gives a symbol, even inside a loop. The copy's bounds use it, but the copy is placed
// before the loop that defines it.
//
// Pass: affine-data-copy-generate
// Symptom: invalid IR
// Rule: Developer Guide, "IR should be valid before and after each pass": what a pass leaves must verify.
// Debian: shows it
// Upstream: none known
//
// testbench case 1: rejected: affine-data-copy-generate: operand #N does not dominate this use
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --affine-data-copy-generate=fast-mem-space=0

func.func @f(%cells: memref<8x4xi32>, %n: index) {
  affine.for %i = 0 to 4 {
    %row = arith.addi %n, %n : index
    %x = affine.load %cells[symbol(%row), %i] : memref<8x4xi32>
  }
  return
}
