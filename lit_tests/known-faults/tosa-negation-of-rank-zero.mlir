// Zero points of tosa.negate that are no constants are broadcast like its input. They have rank one, so with an input
// of rank zero the lowering asks for a dimension that is not there.
//
// Pass: tosa-to-linalg
// Symptom: compiler crash
// Rule: Developer Guide, "Assertions and crashes in passes": no IR that verifies may crash a pass.
// Debian: shows it
// Upstream: none known
//
// testbench case 1: crash: tosa-to-linalg: idx < getRank() && "invalid index for shaped type" in elementwiseMatchAndRewriteHelper
//
// REQUIRES: asserts
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s '--pass-pipeline=builtin.module(func.func(tosa-to-linalg))'

func.func @f(%number: tensor<i8>, %before: tensor<1xi8>, %after: tensor<1xi8>) -> tensor<i8> {
  %opposite = tosa.negate %number, %before, %after : (tensor<i8>, tensor<1xi8>, tensor<1xi8>) -> tensor<i8>
  return %opposite : tensor<i8>
}
