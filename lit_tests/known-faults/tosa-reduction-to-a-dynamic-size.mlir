// The lowering of a reduction puts the reduced dimension back with a tensor.expand_shape to the result's type. It
// cannot infer that shape if the type leaves a size dynamic that the input fixes.
//
// Pass: tosa-to-linalg
// Symptom: compiler crash
// Rule: Developer Guide, "Assertions and crashes in passes": no IR that verifies may crash a pass.
// Debian: shows it
// Upstream: none known
//
// testbench case 1: crash: tosa-to-linalg: isa<To>(Val) && "cast<Ty>() argument of incompatible type!" in mlir::inferExpandShapeOutputShape
//
// REQUIRES: asserts
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s '--pass-pipeline=builtin.module(func.func(tosa-to-linalg))'

func.func @f(%table: tensor<2x3xi32>) -> tensor<2x?xi32> {
  %totals = tosa.reduce_sum %table {axis = 1 : i32} : (tensor<2x3xi32>) -> tensor<2x?xi32>
  return %totals : tensor<2x?xi32>
}
