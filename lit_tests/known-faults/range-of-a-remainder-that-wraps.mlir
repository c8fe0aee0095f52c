// The range of an affine `mod` is taken from the remainders of the dividend's two ends, if they are less than the
// divisor apart. A multiple of the divisor may still lie between them, as 4 does between 3 and 5.
//
// Pass: int-range-optimizations
// Symptom: compiler crash
// Rule: Developer Guide, "Assertions and crashes in passes": no IR that verifies may crash a pass.
// Debian: does not show it, but the assertion is in upstream's source
// Upstream: https://github.com/llvm/llvm-project/pull/188842 (confirmed)
//
// testbench case 1: crash: int-range-optimizations: umin.ule(umax) && "Range should be contiguous for non-negative dividend" in InferIntRangeCommon.cpp
// testbench case 1: crash: arith-int-range-narrowing: umin.ule(umax) && "Range should be contiguous for non-negative dividend" in InferIntRangeCommon.cpp
//
// REQUIRES: asserts
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --int-range-optimizations

func.func @f(%low: i1) -> index {
  %three = arith.constant 3 : index
  %five = arith.constant 5 : index
  %either = arith.select %low, %three, %five : index
  %rest = affine.apply affine_map<(n) -> (n mod 4)>(%either)
  return %rest : index
}
