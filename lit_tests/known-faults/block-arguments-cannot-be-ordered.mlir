// The pass sorts the live buffers by their position, and takes arguments of the same number in two blocks of one region
// for the same value.
//
// Pass: ownership-based-buffer-deallocation
// Symptom: compiler crash
// Rule: Developer Guide, "Assertions and crashes in passes": no IR that verifies may crash a pass.
// Debian: does not show it, but the assertion is in upstream's source
// Upstream: none known
//
// testbench case 1: crash: ownership-based-buffer-deallocation: lhsRegion != rhsRegion && "lhsRegion == rhsRegion implies lhs == rhs" in BufferDeallocationOpInterface.cpp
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
