// The pass asks a loop for its results through an interface that affine.for does not answer.
//
// Pass: loop-invariant-subset-hoisting
// Symptom: compiler crash
// Rule: Developer Guide, "Assertions and crashes in passes": no IR that verifies may crash a pass.
// Debian: shows it
// Upstream: none known
//
// testbench case 1: crash: loop-invariant-subset-hoisting: this->_M_is_engaged() in hoistSubsetAtIterArg
//
// XFAIL: *
// RUN: mlir-opt %s '--pass-pipeline=builtin.module(loop-invariant-subset-hoisting)'

func.func @f(%t: tensor<2xf32>, %part: tensor<1xf32>) -> tensor<2xf32> {
  %r = affine.for %i = 0 to 4 iter_args(%carried = %t) -> tensor<2xf32> {
    %old = tensor.extract_slice %carried[0] [1] [1] : tensor<2xf32> to tensor<1xf32>
    %new = tensor.insert_slice %part into %carried[0] [1] [1] : tensor<1xf32> into tensor<2xf32>
    affine.yield %new : tensor<2xf32>
  }
  return %r : tensor<2xf32>
}
