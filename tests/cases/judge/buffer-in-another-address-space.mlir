// pipeline: canonicalize
// expect: undefined
// why: Whether the second buffer is the first or a copy of it is left open, and the store would tell.
func.func @f(%buffer: memref<2xf32, 2>, %x: f32) {
  %i = arith.constant 0 : index
  %tensor = bufferization.to_tensor %buffer : memref<2xf32, 2> to tensor<2xf32, 7 : i64>
  %other = bufferization.to_buffer %tensor : tensor<2xf32, 7 : i64> to memref<2xf32, 7>
  memref.store %x, %other[%i] : memref<2xf32, 7>
  return
}
