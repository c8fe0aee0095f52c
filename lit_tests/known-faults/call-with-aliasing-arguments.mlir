// A call of a function whose scf.if joins two arguments aborts.
//
// Pass: one-shot-bufferize
// Symptom: compiler crash
// Rule: Developer Guide, "Assertions and crashes in passes": no IR that verifies may crash a pass. The pass calls
//   bufferize-function-boundaries experimental, but this is none of the cases that it excludes.
// Debian: does not show it, but the assertion is in upstream's source
// Upstream: none known
//
// testbench case 1: crash: one-shot-bufferize: (!equivalent.has_value() || *equivalent == opOperand.getOperandNumber()) && "inconsistent analysis state" in FuncBufferizableOpInterfaceImpl.cpp
// testbench case 1: crash: eliminate-empty-tensors: (!equivalent.has_value() || *equivalent == opOperand.getOperandNumber()) && "inconsistent analysis state" in FuncBufferizableOpInterfaceImpl.cpp
//
// REQUIRES: asserts
// XFAIL: *
// RUN: mlir-opt %s '--pass-pipeline=builtin.module(one-shot-bufferize{bufferize-function-boundaries})'

module {
  func.func @f9(%arg0: tensor<1xi32>, %arg1: tensor<1xi32>, %arg2: i1) -> tensor<1xi32> {
    %0 = scf.if %arg2 -> (tensor<1xi32>) {
      scf.yield %arg1 : tensor<1xi32>
    } else {
      scf.yield %arg0 : tensor<1xi32>
    }
    return %arg0 : tensor<1xi32>
  }
  func.func @kernel(%arg0: tensor<1xi32>, %arg1: i1) {
    %0 = call @f9(%arg0, %arg0, %arg1) : (tensor<1xi32>, tensor<1xi32>, i1) -> tensor<1xi32>
    return
  }
}
