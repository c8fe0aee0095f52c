// The dependence graph is keyed on SSA values, so a write through a view (memref.subview, memref.cast and the like) is
// not seen as a write to the base memref. The producer is moved into its consumer, past such a write between them.
//
// Pass: affine-loop-fusion
// Upstream: https://github.com/llvm/llvm-project/issues/218696
// Found as: mismatch: affine-loop-fusion: needs a divided index, a variable bound, affine.for

func.func @frame(%edge: i16, %core: memref<3xi16>, %line: memref<7xi16>) {
  %canvas = memref.alloca() : memref<7xi16>
  affine.for %k = 0 to 7 {
    affine.store %edge, %canvas[%k] : memref<7xi16>
  }
  %middle = memref.subview %canvas[2] [3] [1] : memref<7xi16> to memref<3xi16, strided<[1], offset: 2>>
  memref.copy %core, %middle : memref<3xi16> to memref<3xi16, strided<[1], offset: 2>>
  affine.for %k = 0 to 7 {
    %dot = affine.load %canvas[%k] : memref<7xi16>
    affine.store %dot, %line[%k] : memref<7xi16>
  }
  return
}
