// To infer the layout of a function's result, the pass drops the memref.cast before the return, even one that makes a
// size static. The caller then has a buffer of dynamic shape for a tensor of static shape. An scf.while that carries it
// aborts, and a reshape of it gives invalid IR, also without assertions. Upstream's report is of a cast from an
// unranked memref, and its fix keeps only those, so this test can still fail with it.
//
// Pass: one-shot-bufferize
// Symptom: compiler crash
// Rule: Developer Guide, "Assertions and crashes in passes": no IR that verifies may crash a pass. The pass calls
//   bufferize-function-boundaries experimental, but this is none of the cases that it excludes.
// Debian: does not show it, but the assertion is in upstream's source
// Upstream: https://github.com/llvm/llvm-project/issues/176739,
//   https://github.com/llvm/llvm-project/pull/189249
//
// testbench case 1: crash: one-shot-bufferize: llvm::all_equal({yieldedRankedBufferType.getShape(), cast<MemRefType>(initBufferType).getShape(), cast<RankedTensorType>(iterTensorType).getShape()}) && "expected same shape" in BufferizableOpInterfaceImpl.cpp
// testbench case 1: rejected: one-shot-bufferize: 'memref.expand_shape' op collapsed dim (N) must be dynamic if and only if reassociation group is dynamic
// testbench case 1: rejected: one-shot-bufferize: 'memref.alloc' op incorrect number of dynamic sizes, has N, expected N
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
