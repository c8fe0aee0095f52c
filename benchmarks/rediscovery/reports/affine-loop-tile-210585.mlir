// The legality check takes a failure of the dependence analysis, here on a semi-affine subscript, to mean that there is
// no dependence. It tiles a nest that it rejects when that subscript is a constant.
//
// Pass: affine-loop-tile{tile-size=2}
// Upstream: https://github.com/llvm/llvm-project/issues/210585

func.func @drain(%stack: memref<4x5x8xi16>, %turn: index, %sheets: index) {
  affine.for %row = 0 to 4 {
    affine.for %col = 0 to 4 {
      %sheet = affine.apply affine_map<()[t, n] -> ((t mod n) mod 4)>()[%turn, %sheets]
      %cell = affine.load %stack[%sheet, %row, %col * 2 + 1] : memref<4x5x8xi16>
      affine.store %cell, %stack[%sheet, %row + 1, %col] : memref<4x5x8xi16>
    }
  }
  return
}
