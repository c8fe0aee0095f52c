// When a nest also has a non-affine access to the memref, the affine accesses are not redirected to the fast buffer,
// but the copy-out is still generated. It overwrites the memref from a buffer that nothing filled.
//
// Pass: affine-data-copy-generate{generate-dma=false fast-mem-space=0}
// Upstream: https://github.com/llvm/llvm-project/issues/217538
// Found as: mismatch: affine-data-copy-generate: needs affine.for, affine.store, memref.store

func.func @label(%bins: memref<6xi16>, %tag: i16, %end: i16) {
  %last = arith.constant 5 : index
  affine.for %k = 0 to 3 {
    affine.store %tag, %bins[%k] : memref<6xi16>
    memref.store %end, %bins[%last] : memref<6xi16>
  }
  return
}
