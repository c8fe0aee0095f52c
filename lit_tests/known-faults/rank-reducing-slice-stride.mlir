// A rank-reducing slice of two unit dimensions does not say which one it drops. If their strides differ, it becomes a
// subview with the other one's stride, on which later passes abort. With equal strides it compiles.
//
// Pass: expand-strided-metadata
// Symptom: compiler crash
// Rule: Developer Guide, "Assertions and crashes in passes": no IR that verifies may crash a pass.
// Debian: shows it
// Upstream: none known
//
// testbench case 1: crash: expand-strided-metadata: *computedStride == resultStrides[j] && "mismatch between computed stride and result type stride" in ExpandStridedMetadata.cpp
// testbench case 1: crash: expand-strided-metadata: succeeded(unusedDims) && "unable to find unused dims of subview" in MemRefOps.cpp
// testbench case 1: crash: canonicalize: succeeded(unusedDims) && "unable to find unused dims of subview" in MemRefOps.cpp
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
