// A strided, rank-reducing slice of two unit dimensions becomes a subview with the other one's stride. The assertion
// is in upstream's source.
//
// testbench case 1: crash: expand-strided-metadata: *computedStride == resultStrides[j] && "mismatch between computed stride and result type stride" in ExpandStridedMetadata.cpp
//
// REQUIRES: asserts
// XFAIL: *
// RUN: mlir-opt %s '--pass-pipeline=builtin.module(one-shot-bufferize,expand-strided-metadata)'

module {
  func.func @kernel(%arg0: tensor<1xi32>, %arg1: tensor<1x1xi32>) {
    %inserted_slice = tensor.insert_slice %arg0 into %arg1[0, 0] [1, 1] [1, 2] : tensor<1xi32> into tensor<1x1xi32>
    return
  }
}
