// The range of a constant is made from its elements, and a tensor may have none.
//
// Pass: arith-unsigned-when-equivalent
// Symptom: compiler crash
// Rule: Developer Guide, "Assertions and crashes in passes": no IR that verifies may crash a pass.
// Debian: does not show it, but the assertion is in upstream's source
// Upstream: https://github.com/llvm/llvm-project/issues/202528,
//   https://github.com/llvm/llvm-project/pull/204180 (confirmed)
//
// testbench case 1: crash: arith-unsigned-when-equivalent: result && "Zero-sized vectors are not allowed" in InferIntRangeInterfaceImpls.cpp
// testbench case 1: crash: arith-int-range-narrowing: result && "Zero-sized vectors are not allowed" in InferIntRangeInterfaceImpls.cpp
//
// REQUIRES: asserts
// XFAIL: *
// RUN: mlir-opt %s '--pass-pipeline=builtin.module(arith-unsigned-when-equivalent)'

func.func @f() -> tensor<0xi32> {
  %nothing = arith.constant dense<> : tensor<0xi32>
  return %nothing : tensor<0xi32>
}
