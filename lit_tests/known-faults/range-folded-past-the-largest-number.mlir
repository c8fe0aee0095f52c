// A sum with the index is folded into the loop's bounds without a check for overflow. Here no sum in the source
// overflows, but the new upper bound does, and the loop does not run.
//
// Pass: scf-for-loop-range-folding
// Symptom: wrong result
// Rule: SCFOps.td, scf.for: the body runs for each index from the lower bound up to, but not including, the upper one.
// Debian: shows it
// Upstream: none known
//
// testbench case 1: mismatch: scf-for-loop-range-folding: needs arith.addi, memref.store, scf.for
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --scf-for-loop-range-folding | mlir-opt --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

func.func @f(%base: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %three = arith.constant 3 : i32
  %last = scf.for %i = %zero to %three step %one iter_args(%seen = %zero) -> i32 : i32 {
    %number = arith.addi %i, %base : i32
    scf.yield %number : i32
  }
  return %last : i32
}

func.func @main() {
  %x0 = arith.constant 2147483645 : i32
  %y = call @f(%x0) : (i32) -> i32
  vector.print %y : i32
  return
}

// CHECK:       {{^}}2147483647{{$}}
