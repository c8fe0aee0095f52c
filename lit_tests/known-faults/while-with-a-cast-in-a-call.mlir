// An scf.while that carries the result of a function with two casts aborts.
//
// Pass: one-shot-bufferize
// Symptom: compiler crash
// Rule: Developer Guide, "Assertions and crashes in passes": no IR that verifies may crash a pass. The pass calls
//   bufferize-function-boundaries experimental, but this is none of the cases that it excludes.
// Debian: does not show it, but the assertion is in upstream's source
// Upstream: none known
//
// testbench case 1: crash: one-shot-bufferize: llvm::all_equal({yieldedRankedBufferType.getShape(), cast<MemRefType>(initBufferType).getShape(), cast<RankedTensorType>(iterTensorType).getShape()}) && "expected same shape" in BufferizableOpInterfaceImpl.cpp
//
// REQUIRES: asserts
// XFAIL: *
// RUN: mlir-opt %s '--pass-pipeline=builtin.module(one-shot-bufferize{bufferize-function-boundaries allow-return-allocs-from-loops})'

module {
  func.func @f13(%arg0: tensor<1x1xi32>) -> tensor<1x1xi32> {
    %cast = tensor.cast %arg0 : tensor<1x1xi32> to tensor<?x?xi32>
    %cast_0 = tensor.cast %cast : tensor<?x?xi32> to tensor<1x1xi32>
    return %cast_0 : tensor<1x1xi32>
  }
  func.func @kernel(%arg0: index, %arg1: tensor<1x1xi32>, %arg2: i1) {
    %0:3 = scf.while (%arg3 = %arg0, %arg4 = %arg1, %arg5 = %arg1) : (index, tensor<1x1xi32>, tensor<1x1xi32>) -> (index, tensor<1x1xi32>, tensor<1x1xi32>) {
      scf.condition(%arg2) %arg3, %arg4, %arg5 : index, tensor<1x1xi32>, tensor<1x1xi32>
    } do {
    ^bb0(%arg3: index, %arg4: tensor<1x1xi32>, %arg5: tensor<1x1xi32>):
      %1 = func.call @f13(%arg5) : (tensor<1x1xi32>) -> tensor<1x1xi32>
      scf.yield %arg0, %1, %arg5 : index, tensor<1x1xi32>, tensor<1x1xi32>
    }
    return
  }
}
