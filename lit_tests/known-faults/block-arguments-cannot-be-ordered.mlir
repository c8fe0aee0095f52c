// The pass sorts the live buffers by their position, as if each region had one block. It takes arguments of the same
// number in two blocks for the same value, and asks which of two operations in different blocks comes first.
// Upstream's fix mends only the order of operations, so this test can still fail with it.
//
// Pass: ownership-based-buffer-deallocation
// Symptom: compiler crash
// Rule: Developer Guide, "Assertions and crashes in passes": no IR that verifies may crash a pass.
// Debian: does not show it, but the assertion is in upstream's source
// Upstream: https://github.com/llvm/llvm-project/issues/116363,
//   https://github.com/llvm/llvm-project/pull/179357
//
// testbench case 1: crash: ownership-based-buffer-deallocation: lhsRegion != rhsRegion && "lhsRegion == rhsRegion implies lhs == rhs" in BufferDeallocationOpInterface.cpp
// testbench case 1: crash: ownership-based-buffer-deallocation: other && other->block == block && "Expected other operation to have the same parent block." in Operation.cpp
//
// REQUIRES: asserts
// XFAIL: *
// RUN: mlir-opt %s '--pass-pipeline=builtin.module(ownership-based-buffer-deallocation)'

func.func @f(%buffer: memref<i32>) -> i32 {
  cf.br ^first
^first:
  cf.br ^second(%buffer : memref<i32>)
^second(%same: memref<i32>):
  cf.br ^third
^third:
  cf.br ^fourth(%same : memref<i32>)
^fourth(%again: memref<i32>):
  %x = memref.load %buffer[] : memref<i32>
  return %x : i32
}
