// The dependence analysis takes an affine.vector_load or affine.vector_store to touch only its first element. The
// producer's slice leaves out the iterations that write the consumer's other lanes, and a private buffer has no room
// for those lanes.
//
// Pass: affine-loop-fusion
// Upstream: https://github.com/llvm/llvm-project/issues/115849
// Found as: mismatch: affine-loop-fusion: needs affine.for, affine.store, affine.vector_load, an undefined result

func.func @spread(%raw: memref<6xi32>, %shown: memref<3x6xi32>) {
  %stage = memref.alloca() : memref<6xi32>
  affine.for %pair = 0 to 3 {
    %two = affine.vector_load %raw[%pair * 2] : memref<6xi32>, vector<2xi32>
    affine.vector_store %two, %stage[%pair * 2] : memref<6xi32>, vector<2xi32>
  }
  affine.for %row = 0 to 3 {
    %all = affine.vector_load %stage[0] : memref<6xi32>, vector<6xi32>
    affine.vector_store %all, %shown[%row, 0] : memref<3x6xi32>, vector<6xi32>
  }
  return
}
