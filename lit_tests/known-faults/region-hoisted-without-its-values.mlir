// The pass looks only at the operands of an scf operation, and hoists it though its region uses the loop's counter.
//
// Pass: affine-loop-invariant-code-motion
// Symptom: invalid IR
// Rule: Developer Guide, "IR should be valid before and after each pass": what a pass leaves must verify.
// Debian: shows it
// Upstream: https://github.com/llvm/llvm-project/issues/216545, https://github.com/llvm/llvm-project/pull/216605
//
// testbench case 1: rejected: affine-loop-invariant-code-motion: operand #N does not dominate this use
//
// XFAIL: *
// RUN: mlir-opt %s '--pass-pipeline=builtin.module(func.func(affine-loop-invariant-code-motion))'

func.func @f(%flag: i1, %start: index) -> index {
  %r = affine.for %i = 0 to 4 iter_args(%last = %start) -> index {
    %chosen = scf.if %flag -> index {
      scf.yield %i : index
    } else {
      scf.yield %start : index
    }
    affine.yield %chosen : index
  }
  return %r : index
}
