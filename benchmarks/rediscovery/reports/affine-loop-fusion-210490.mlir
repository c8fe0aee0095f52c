// A producer that updates a memref in place is cloned into the consumer and also kept, because the slice does not cover
// it. The clone reads what the kept loop has already updated, so the update is applied twice.
//
// Pass: affine-loop-fusion
// Upstream: https://github.com/llvm/llvm-project/issues/210490
// Found as: mismatch: affine-loop-fusion: needs affine.for, affine.load, affine.store, arith.addf

func.func @bump(%stock: memref<7xi32>, %head: memref<3xi32>, %extra: i32) {
  affine.for %k = 0 to 7 {
    %old = affine.load %stock[%k] : memref<7xi32>
    %new = arith.addi %old, %extra : i32
    affine.store %new, %stock[%k] : memref<7xi32>
  }
  affine.for %k = 0 to 3 {
    %seen = affine.load %stock[%k] : memref<7xi32>
    affine.store %seen, %head[%k] : memref<3xi32>
  }
  return
}
