// The code that computes two tile sizes divides by the number of tiles. That is zero for an empty dimension, so a
// fill of no elements divides by zero before it reaches the assertion that guards the sizes.
//
// Pass: transform-interpreter
// Symptom: crash of the compiled code
// Rule: left to the caller. Linalg's Transforms.h, computeMultiTileSizes, wants every value in its formula to be
//   positive, and the size of the dimension is one of them.
// Debian: shows it
// Upstream: none known
//
// XFAIL: *
// RUN: mlir-opt %s --transform-interpreter | mlir-opt --symbol-dce --lower-affine --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

func.func @f(%rows: memref<?xf32>) -> index {
  %first = arith.constant 0 : index
  %one = arith.constant 1.0 : f32
  linalg.fill ins(%one : f32) outs(%rows : memref<?xf32>)
  %count = memref.dim %rows, %first : memref<?xf32>
  return %count : index
}

func.func @main() {
  %none = arith.constant 0 : index
  %rows = memref.alloca(%none) : memref<?xf32>
  %count = call @f(%rows) : (memref<?xf32>) -> index
  vector.print %count : index
  return
}

module @schedule attributes {transform.with_named_sequence, sym_visibility = "private"} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %fill = transform.structured.match ops{["linalg.fill"]} in %root : (!transform.any_op) -> !transform.any_op
    transform.structured.multitile_sizes %fill { target_size = 3, dimension = 0 }
      : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}

// CHECK: {{^}}0{{$}}
