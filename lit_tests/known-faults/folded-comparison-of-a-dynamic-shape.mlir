// An arith.cmpi of a value with itself folds to a constant of the result's type. getBoolAttribute makes one even for a
// tensor of dynamic shape, which no constant can have.
//
// Pass: canonicalize
// Symptom: compiler crash
// Rule: Developer Guide, "Assertions and crashes in passes": no IR that verifies may crash a pass.
// Debian: does not show it, but the assertion is in upstream's source
// Upstream: https://github.com/llvm/llvm-project/issues/178415,
//   https://github.com/llvm/llvm-project/pull/178428 (confirmed)
//
// testbench case 1: crash: canonicalize: type.hasStaticShape() && "type must have static shape" in BuiltinAttributes.cpp
// testbench case 1: crash: arith-int-range-narrowing: type.hasStaticShape() && "type must have static shape" in BuiltinAttributes.cpp
//
// REQUIRES: asserts
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --canonicalize

func.func @f(%numbers: tensor<?xi32>) -> tensor<?xi1> {
  %same = arith.cmpi eq, %numbers, %numbers : tensor<?xi32>
  return %same : tensor<?xi1>
}
