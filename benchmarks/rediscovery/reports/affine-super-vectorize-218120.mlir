// The last vector is neither masked nor peeled when the trip count is not a multiple of the vector size. It writes
// elements that are inside the memref but past the loop's upper bound.
//
// Pass: affine-super-vectorize{virtual-vector-size=4}
// Upstream: https://github.com/llvm/llvm-project/issues/218120
// Found as: mismatch: affine-super-vectorize: needs affine.store, virtual-vector-size

func.func @paint(%wall: memref<14xi16>, %colour: i16) {
  affine.for %k = 0 to 9 {
    affine.store %colour, %wall[%k] : memref<14xi16>
  }
  return
}
