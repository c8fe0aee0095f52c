// A product of the index is folded into the loop's bounds and step, whatever the factor's sign. A factor of zero or
// less leaves a step that is not positive, and the loop does not run.
//
// Pass: scf-for-loop-range-folding
// Symptom: wrong result
// Rule: SCFOps.td, scf.for: the step must be positive, and the body runs for each index from the lower bound up to the
//   upper one.
// Debian: shows it
// Upstream: https://github.com/llvm/llvm-project/issues/56235,
//   https://github.com/llvm/llvm-project/pull/188995 (confirmed)
//
// testbench case 1: mismatch: scf-for-loop-range-folding: needs an undefined result, arith.addi, arith.muli, scf.for
// testbench case 1: mismatch: scf-for-loop-range-folding: needs an empty loop, an undefined result, arith.addi, arith.muli, scf.for
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --scf-for-loop-range-folding | mlir-opt --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

func.func @f(%factor: index) -> i64 {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %four = arith.constant 4 : index
  %total = scf.for %i = %zero to %four step %one iter_args(%sum = %zero) -> index {
    %term = arith.muli %i, %factor : index
    %more = arith.addi %sum, %term : index
    scf.yield %more : index
  }
  %signed = arith.index_cast %total : index to i64
  return %signed : i64
}

func.func @main() {
  %x0 = arith.constant -2 : index
  %y = call @f(%x0) : (index) -> i64
  vector.print %y : i64
  return
}

// CHECK:       {{^}}-12{{$}}
