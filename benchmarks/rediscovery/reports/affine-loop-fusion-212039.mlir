// The private buffer is sized for what the producer's slice writes, although the consumer also reads elements that a
// strided producer never writes. Those loads are redirected to the private buffer too, and fall outside it.
//
// Pass: affine-loop-fusion{mode=producer maximal}
// Upstream: https://github.com/llvm/llvm-project/issues/212039
// Found as: mismatch: affine-loop-fusion: needs affine.for, affine.load, affine.store, an undefined result, index arithmetic, maximal

func.func @every_third(%tick: i32, %ruler: memref<12xi32>, %print: memref<12xi32>) {
  affine.for %k = 0 to 4 {
    affine.store %tick, %ruler[%k * 3] : memref<12xi32>
  }
  affine.for %at = 0 to 12 {
    %mark = affine.load %ruler[%at] : memref<12xi32>
    affine.store %mark, %print[%at] : memref<12xi32>
  }
  return
}
