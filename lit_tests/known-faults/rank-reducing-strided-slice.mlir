// A strided, rank-reducing slice of a unit dimension becomes a subview whose dropped dimensions cannot be found.
// Debian's unpatched LLVM 22.1.8 shows it too.
//
// testbench case 1: crash: expand-strided-metadata: succeeded(unusedDims) && "unable to find unused dims of subview" in MemRefOps.cpp
// testbench case 1: crash: canonicalize: succeeded(unusedDims) && "unable to find unused dims of subview" in MemRefOps.cpp
//
// REQUIRES: asserts
// XFAIL: *
// RUN: mlir-opt %s '--pass-pipeline=builtin.module(one-shot-bufferize{unknown-type-conversion=identity-layout-map},expand-strided-metadata)'

module {
  func.func @f26(%arg0: tensor<1x3xi32>) -> tensor<1xi32> {
    %extracted_slice = tensor.extract_slice %arg0[0, 2] [1, 1] [2, 1] : tensor<1x3xi32> to tensor<1xi32>
    return %extracted_slice : tensor<1xi32>
  }
}
