// An operation with unknown memory effects, such as a func.call, gets no edges in the dependence graph for its memref
// operands. Two nests are fused across a call that stands between them and writes the buffer they share.
//
// Pass: affine-loop-fusion
// Upstream: https://github.com/llvm/llvm-project/pull/203231
// Found as: mismatch: affine-loop-fusion: needs affine.for

func.func @relay(%level: i32, %seen: memref<5xi32>) {
  %slots = memref.alloca() : memref<5xi32>
  affine.for %k = 0 to 5 {
    affine.store %level, %slots[%k] : memref<5xi32>
  }
  func.call @stamp(%slots) : (memref<5xi32>) -> ()
  affine.for %k = 0 to 5 {
    %slot = affine.load %slots[%k] : memref<5xi32>
    affine.store %slot, %seen[%k] : memref<5xi32>
  }
  return
}

func.func private @stamp(%slots: memref<5xi32>) {
  %mark = arith.constant 41 : i32
  affine.store %mark, %slots[3] : memref<5xi32>
  return
}
