// An arith.xori of a value with itself folds to zero. The fold lacks the check for a static shape that arith.subi has,
// so on a tensor of dynamic shape it aborts any pass that folds.
//
// Pass: linalg-specialize-generic-ops
// Symptom: compiler crash
// Rule: Developer Guide, "Assertions and crashes in passes": no IR that verifies may crash a pass.
// Debian: does not show it, but the assertion is in upstream's source
// Upstream: https://github.com/llvm/llvm-project/pull/212072 (confirmed)
//
// testbench case 1: crash: linalg-specialize-generic-ops: type.hasStaticShape() && "type must have static shape" in BuiltinAttributes.cpp
// testbench case 1: crash: linalg-fuse-elementwise-ops: type.hasStaticShape() && "type must have static shape" in BuiltinAttributes.cpp
//
// REQUIRES: asserts
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --linalg-specialize-generic-ops

func.func @f(%numbers: tensor<?xi32>) -> tensor<?xi32> {
  %zeros = arith.xori %numbers, %numbers : tensor<?xi32>
  return %zeros : tensor<?xi32>
}
