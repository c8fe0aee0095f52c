// Producer-consumer fusion ignores a write-after-read dependence on a second memref, which the producer reads and the
// consumer writes. After fusion the consumer overwrites an element that later iterations of the producer still read.
//
// Pass: affine-loop-fusion
// Upstream: https://github.com/llvm/llvm-project/issues/212032
// Found as: mismatch: affine-loop-fusion: needs affine.for, index arithmetic

func.func @rebase(%marks: memref<6xi32>, %gains: memref<6xi32>) {
  %next = memref.alloca() : memref<6xi32>
  affine.for %k = 0 to 6 {
    %pivot = affine.load %marks[2] : memref<6xi32>
    %gain = affine.load %gains[%k] : memref<6xi32>
    %sum = arith.addi %pivot, %gain : i32
    affine.store %sum, %next[%k] : memref<6xi32>
  }
  affine.for %k = 0 to 6 {
    %mark = affine.load %next[%k] : memref<6xi32>
    affine.store %mark, %marks[%k] : memref<6xi32>
  }
  return
}
