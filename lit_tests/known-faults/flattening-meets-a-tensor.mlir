// The pass takes the operand of every vector transfer for a memref.
//
// Pass: flatten-memref
// Symptom: compiler crash
// Rule: Developer Guide, "Assertions and crashes in passes": no IR that verifies may crash a pass.
// Debian: shows it
// Upstream: none known
//
// testbench case 1: crash: flatten-memref: isa<To>(Val) && "cast<Ty>() argument of incompatible type!" in needFlattening
//
// UNSUPPORTED: llvm-19
// REQUIRES: asserts
// XFAIL: *
// RUN: mlir-opt %s '--pass-pipeline=builtin.module(flatten-memref)'

func.func @f(%t: tensor<?x?xf32>, %i: index, %v: vector<4x4xf32>) -> tensor<?x?xf32> {
  %r = vector.transfer_write %v, %t[%i, %i] {in_bounds = [true, true]} : vector<4x4xf32>, tensor<?x?xf32>
  return %r : tensor<?x?xf32>
}
