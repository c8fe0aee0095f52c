// The pass flattens a memref to one dimension, though a transfer writes a vector of two to it.
//
// Pass: flatten-memref
// Symptom: compiler crash
// Rule: Developer Guide, "Assertions and crashes in passes": no IR that verifies may crash a pass.
// Debian: shows it
// Upstream: none known
//
// testbench case 1: crash: flatten-memref: dims >= results && "Dimension mismatch" in AffineMap.cpp
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s '--pass-pipeline=builtin.module(flatten-memref)'

func.func @f(%m: memref<4x4xf32>, %i: index, %v: vector<2x2xf32>) {
  vector.transfer_write %v, %m[%i, %i] {in_bounds = [true, true]} : vector<2x2xf32>, memref<4x4xf32>
  return
}
