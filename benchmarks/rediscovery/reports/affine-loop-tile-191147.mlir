// The legality check rejects a negative dependence component only if its lower bound is below its upper bound. An exact
// negative distance, such as (1, -2), passes, and tiling reverses the dependence.
//
// Pass: affine-loop-tile{tile-size=2}
// Upstream: https://github.com/llvm/llvm-project/issues/191147
// Found as: mismatch: affine-loop-tile: needs affine.for, affine.load, affine.store, arith.subf, index arithmetic, tile-size

func.func @slide(%grid: memref<7x9xi16>) {
  affine.for %row = 0 to 6 {
    affine.for %col = 0 to 7 {
      %cell = affine.load %grid[%row, %col + 2] : memref<7x9xi16>
      affine.store %cell, %grid[%row + 1, %col] : memref<7x9xi16>
    }
  }
  return
}
