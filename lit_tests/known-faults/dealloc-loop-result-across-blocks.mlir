// The pass replaces each loop and scf.if by one with more results, and goes on with the liveness that it worked out for
// the old ones. In a function with several blocks it then crashes, or frees a buffer that a later block still reads.
// With private-function-dynamic-ownership, it replaces the calls of private functions in the same way.
//
// Pass: ownership-based-buffer-deallocation
// Symptom: compiler crash
// Rule: Developer Guide, "Assertions and crashes in passes": no IR that verifies may crash a pass.
// Debian: shows it
// Upstream: https://github.com/llvm/llvm-project/issues/119863,
//   https://github.com/llvm/llvm-project/pull/184118 (confirmed)
//
// testbench case 1: crash: ownership-based-buffer-deallocation: SIGSEGV (Segmentation fault) in mlir::bufferization::DeallocationState::getMemrefsToRetain
// testbench case 1: memory-error: use-after-free: needs branch, if
// testbench case 1: memory-error: use-after-free: needs alloc, branch, if
// testbench case 1: memory-error: use-after-free: needs alloc, branch, while
// testbench case 1: memory-error: use-after-free: needs alloc, branch, buffer-results-to-out-params, call, canonicalize, for, global, hoist-static-allocs, if, load, realloc, reshape, select, store, subview
// testbench case 1: memory-error: use-after-free: needs branch, buffer-results-to-out-params, call, if
// testbench case 1: memory-error: use-after-free: needs alloc, branch, call, private-function-dynamic-ownership
// testbench case 1: crash: ownership-based-buffer-deallocation: iter != ownershipMap.end() && "Value must already have been registered in the ownership map" in BufferDeallocationOpInterface.cpp
// testbench case 1: memory-error: use-after-free: needs alloc, branch, if, select
// testbench case 1: rejected: ownership-based-buffer-deallocation: operation's operand is unlinked
// testbench case 1: memory-error: use-after-free: needs alloc, branch, call, if, private-function-dynamic-ownership
// testbench case 1: memory-error: use-after-free: needs alloc, branch, realloc, while
// testbench case 1: memory-error: use-after-free: needs alloc, branch, for, subview, while
// testbench case 1: memory-error: use-after-free: needs alloc, alloca, branch, call, drop-equivalent-buffer-results, if, realloc, select, store, subview
// testbench case 1: memory-error: use-after-free: needs alloc, branch, call, global, if, realloc, select, store, while
// testbench case 1: memory-error: use-after-free: needs alloc, branch, call, for, global, load, select, store, subview, while
// testbench case 1: memory-error: use-after-free: needs alloc, alloca, branch, buffer-loop-hoisting, call, load, private-function-dynamic-ownership, promote-buffers-to-stack, select, store, subview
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
