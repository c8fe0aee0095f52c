// A loop whose step is not 1 has its step multiplied by the vector size, but its accesses become contiguous transfers.
// The lanes touch neighbouring elements instead of elements one step apart, even if the vector size divides the trip
// count.
//
// Pass: affine-super-vectorize{virtual-vector-size=4}
// Upstream: https://github.com/llvm/llvm-project/issues/225247
// Found as: mismatch: affine-super-vectorize: needs a step, affine.store, virtual-vector-size

func.func @stripe(%wall: memref<16xi16>, %colour: i16) {
  affine.for %k = 0 to 16 step 2 {
    affine.store %colour, %wall[%k] : memref<16xi16>
  }
  return
}
