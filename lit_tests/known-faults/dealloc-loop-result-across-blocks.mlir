// The pass replaces each loop and scf.if by one with more results, and goes on with the liveness that it worked out for
// the old ones. In a function with several blocks it then crashes, or frees a buffer that a later block still reads.
//
// Pass: ownership-based-buffer-deallocation
// Symptom: compiler crash
// Rule: Developer Guide, "Assertions and crashes in passes": no IR that verifies may crash a pass.
// Debian: shows it
// Upstream: https://github.com/llvm/llvm-project/issues/119863,
//   https://github.com/llvm/llvm-project/pull/184118 (confirmed)
//
// testbench case 1: crash: ownership-based-buffer-deallocation: SIGSEGV (Segmentation fault) in mlir::bufferization::DeallocationState::getMemrefsToRetain
// testbench case 1: crash: ownership-based-buffer-deallocation: other && other->block == block && "Expected other operation to have the same parent block." in Operation.cpp
// testbench case 1: memory-error: use-after-free: needs branch, if
// testbench case 1: memory-error: use-after-free: needs alloc, branch, if
// testbench case 1: memory-error: use-after-free: needs alloc, branch, while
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
