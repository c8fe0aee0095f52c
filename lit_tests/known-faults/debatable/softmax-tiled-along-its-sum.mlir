// linalg.softmax lets itself be tiled along the dimension that it normalises. Each tile then gets a softmax of its own,
// so four equal numbers become halves and not quarters.
//
// Pass: transform-interpreter
// Symptom: wrong result
// Rule: left to the caller. LinalgOps.td, linalg.softmax, warns that its tiling does not check which dimensions may be
//   tiled.
// Debian: shows it
// Upstream: none known
//
// XFAIL: *
// RUN: mlir-opt %s --transform-interpreter | mlir-opt --symbol-dce --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

func.func @main() {
  %x = arith.constant dense<3.0> : tensor<1x4xf32>
  %into = tensor.empty() : tensor<1x4xf32>
  %y = linalg.softmax dimension(1) ins(%x : tensor<1x4xf32>) outs(%into : tensor<1x4xf32>) -> tensor<1x4xf32>
  %first = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %shown = vector.transfer_read %y[%first, %first], %zero : tensor<1x4xf32>, vector<4xf32>
  vector.print %shown : vector<4xf32>
  return
}

module @schedule attributes {transform.with_named_sequence, sym_visibility = "private"} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %softmax = transform.structured.match ops{["linalg.softmax"]} in %root : (!transform.any_op) -> !transform.any_op
    %tile, %loop = transform.structured.tile_using_for %softmax tile_sizes [0, 2]
      : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    // No pass lowers a softmax.
    transform.structured.decompose_interface %tile : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}

// CHECK: {{^}}( 0.25, 0.25, 0.25, 0.25 ){{$}}
