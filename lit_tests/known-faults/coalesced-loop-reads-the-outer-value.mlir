// Coalescing merges the carried values of two scf.for loops. An inner body that reads the outer loop's value then sees
// it change on every trip, and not once for each run of the inner loop.
//
// Pass: affine-loop-coalescing
// Symptom: wrong result
// Rule: SCFOps.td, scf.for: a region argument holds the carried variable's value at the current iteration of its own
//   loop.
// Debian: shows it
// Upstream: https://github.com/llvm/llvm-project/issues/216289, https://github.com/llvm/llvm-project/pull/216853
//
// testbench case 1: mismatch: affine-loop-coalescing: needs carried values, scf.for
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --affine-loop-coalescing | mlir-opt --lower-affine --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

func.func @f(%start: index) -> index {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %two = arith.constant 2 : index
  %grown = scf.for %year = %zero to %two step %one iter_args(%opening = %start) -> index {
    %closing = scf.for %half = %zero to %two step %one iter_args(%balance = %opening) -> index {
      %more = arith.addi %balance, %opening : index
      scf.yield %more : index
    }
    scf.yield %closing : index
  }
  return %grown : index
}

func.func @main() {
  %x = arith.constant 1 : index
  %y = call @f(%x) : (index) -> index
  vector.print %y : index
  return
}

// CHECK:       {{^}}9{{$}}
