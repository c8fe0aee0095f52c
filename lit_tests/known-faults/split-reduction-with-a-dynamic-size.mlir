// split_reduction makes its partial sums with static sizes only, though it checks no dimension but the reduced one.
//
// Pass: transform-interpreter
// Symptom: compiler crash
// Rule: Developer Guide, "Assertions and crashes in passes": no IR that verifies may crash a pass. The description of
//   split_reduction does not ask for static sizes.
// Debian: shows it
// Upstream: none known
//
// testbench case 1: crash: transform-interpreter: none_of(staticShape, ShapedType::isDynamic) && "expected only static sizes" in TensorOps.cpp
//
// XFAIL: *
// RUN: mlir-opt %s '--pass-pipeline=builtin.module(transform-interpreter)'

func.func @f(%a: tensor<?x4xf32>, %b: tensor<4x4xf32>) -> tensor<?x4xf32> {
  %r = linalg.matmul ins(%a, %b : tensor<?x4xf32>, tensor<4x4xf32>) outs(%a : tensor<?x4xf32>) -> tensor<?x4xf32>
  return %r : tensor<?x4xf32>
}

module @schedule attributes {transform.with_named_sequence, sym_visibility = "private"} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %product = transform.structured.match ops{["linalg.matmul"]} in %root : (!transform.any_op) -> !transform.any_op
    %parts:4 = transform.structured.split_reduction %product {split_factor = 2}
      : (!transform.any_op) -> (!transform.any_op, !transform.any_op, !transform.any_op, !transform.any_op)
    transform.yield
  }
}
