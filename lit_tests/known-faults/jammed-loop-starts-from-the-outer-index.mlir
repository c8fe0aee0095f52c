// The outer index of each further copy is computed only where a run of operations other than loops is cloned. An inner
// loop that has that index as an initial value is given the one from its own body.
//
// Pass: affine-loop-unroll-jam
// Symptom: invalid IR
// Rule: Developer Guide, "IR should be valid before and after each pass": what a pass leaves must verify.
// Debian: shows it
// Upstream: none known
//
// testbench case 1: rejected: affine-loop-unroll-jam: operand #N does not dominate this use
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --pass-pipeline='builtin.module(func.func(affine-loop-unroll-jam{unroll-jam-factor=2}))'

func.func @f() {
  affine.for %i = 0 to 4 {
    %last = affine.for %j = 0 to 3 iter_args(%sum = %i) -> index {
      %more = arith.addi %sum, %j : index
      affine.yield %more : index
    }
  }
  return
}
