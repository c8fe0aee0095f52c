// Unroll-and-jam makes no check of memory dependences. One that is carried by the outer loop and has a negative
// distance in the inner loop is reversed when the copies of the inner loop are jammed.
//
// Pass: func.func(affine-loop-unroll-jam{unroll-jam-factor=2})
// Upstream: https://github.com/llvm/llvm-project/pull/196554
// Found as: mismatch: affine-loop-unroll-jam: needs affine.for, affine.load, affine.store, index arithmetic

func.func @cascade(%steps: memref<7x8xi16>, %drop: i16) {
  affine.for %row = 0 to 6 {
    affine.for %col = 0 to 5 {
      %above = affine.load %steps[%row, %col + 3] : memref<7x8xi16>
      %below = arith.subi %above, %drop : i16
      affine.store %below, %steps[%row + 1, %col] : memref<7x8xi16>
    }
  }
  return
}
