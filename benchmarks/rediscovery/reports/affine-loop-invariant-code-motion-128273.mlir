// An invariant affine.store is hoisted without a check that the loop runs at all, so it takes effect although the trip
// count is zero.
//
// Pass: affine-loop-invariant-code-motion
// Upstream: https://github.com/llvm/llvm-project/issues/128273
// Found as: mismatch: affine-loop-invariant-code-motion: needs a lower bound, affine.for, affine.store, an empty loop

func.func @never(%flags: memref<3xi16>, %flag: i16) {
  affine.for %k = 5 to 5 {
    affine.store %flag, %flags[2] : memref<3xi16>
  }
  return
}
