// An inner bound has the outer index as an operand that its map does not use, so the nest counts as rectangular. The
// loop over tiles copies all the bound's operands, and it stands outside the loop that now defines that index.
//
// Pass: affine-loop-tile
// Symptom: invalid IR
// Rule: Developer Guide, "IR should be valid before and after each pass": what a pass leaves must verify.
// Debian: shows it
// Upstream: none known
//
// testbench case 1: rejected: affine-loop-tile: operand #N does not dominate this use
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --affine-loop-tile=tile-size=2

func.func @f(%cells: memref<4x?xi32>, %width: index, %x: i32) {
  affine.for %row = 0 to 4 {
    affine.for %column = 0 to affine_map<(r)[w] -> (w)>(%row)[%width] {
      affine.store %x, %cells[%row, %column] : memref<4x?xi32>
    }
  }
  return
}
