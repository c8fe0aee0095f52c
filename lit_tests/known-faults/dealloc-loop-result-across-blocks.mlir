// Ownership-based deallocation crashes when a loop's scalar result is used in a later block.
//
// XFAIL: *
// RUN: mlir-opt %s --ownership-based-buffer-deallocation | FileCheck %s

func.func @power(%base: i64, %times: index) -> i64 {
  %lo = arith.constant 0 : index
  %one = arith.constant 1 : index
  cf.br ^work
^work:
  %p = scf.for %n = %lo to %times step %one iter_args(%acc = %base) -> i64 {
    %m = arith.muli %acc, %base : i64
    scf.yield %m : i64
  }
  cf.br ^done
^done:
  return %p : i64
}

// CHECK:       func.func @power
// CHECK-NOT:   memref.dealloc
