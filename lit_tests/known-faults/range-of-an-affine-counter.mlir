// The analysis of integer ranges takes every loop to give its bounds, and an affine.for gives only constant ones.
//
// Pass: int-range-optimizations
// Symptom: compiler crash
// Rule: Developer Guide, "Assertions and crashes in passes": no IR that verifies may crash a pass.
// Debian: shows it
// Upstream: https://github.com/llvm/llvm-project/issues/180312, https://github.com/llvm/llvm-project/issues/182648,
//   https://github.com/llvm/llvm-project/pull/183660 (confirmed)
//
// testbench case 1: crash: int-range-optimizations: this->_M_is_engaged() in mlir::dataflow::IntegerRangeAnalysis::visitNonControlFlowArguments
// testbench case 1: crash: arith-unsigned-when-equivalent: this->_M_is_engaged() in mlir::dataflow::IntegerRangeAnalysis::visitNonControlFlowArguments
// testbench case 1: crash: arith-int-range-narrowing: this->_M_is_engaged() in mlir::dataflow::IntegerRangeAnalysis::visitNonControlFlowArguments
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s '--pass-pipeline=builtin.module(int-range-optimizations)'

func.func @f(%n: index) {
  affine.for %i = %n to %n {
  }
  return
}
