// A store is removed as dead when a later store has the same memref and indices, whatever their widths. A wide
// affine.vector_store is lost although the narrower one after it overwrites only its first lanes.
//
// Pass: affine-scalrep
// Upstream: https://github.com/llvm/llvm-project/issues/113687
// Found as: mismatch: affine-scalrep: needs affine.vector_store

func.func @overlay(%row: memref<9xi32>, %wide: vector<6xi32>, %narrow: vector<2xi32>) {
  affine.vector_store %wide, %row[1] : memref<9xi32>, vector<6xi32>
  affine.vector_store %narrow, %row[1] : memref<9xi32>, vector<2xi32>
  return
}
