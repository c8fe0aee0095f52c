// The vectorizer writes a rank-reduced tensor.insert_slice to the last dimensions of its destination, whichever one the
// slice dropped.
//
// Pass: transform-interpreter
// Symptom: wrong result
// Rule: TensorOps.td, tensor.insert_slice: the offsets, sizes and strides say which elements change.
//   transform.structured.vectorize is described for Linalg operations only, but promises a silenceable failure for any
//   other.
// Debian: shows it
// Upstream: https://github.com/llvm/llvm-project/pull/221293
//
// testbench case 1: mismatch: transform-script: needs tensor.insert_slice
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --transform-interpreter | mlir-opt --symbol-dce --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

func.func @f(%part: tensor<2x1xi32>, %whole: tensor<2x2x1xi32>) -> i32 {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %r = tensor.insert_slice %part into %whole[0, 0, 0] [2, 1, 1] [1, 1, 1] : tensor<2x1xi32> into tensor<2x2x1xi32>
  %x = tensor.extract %r[%one, %zero, %zero] : tensor<2x2x1xi32>
  return %x : i32
}

func.func @main() {
  %x0 = arith.constant dense<1> : tensor<2x1xi32>
  %x1 = arith.constant dense<0> : tensor<2x2x1xi32>
  %y = call @f(%x0, %x1) : (tensor<2x1xi32>, tensor<2x2x1xi32>) -> i32
  vector.print %y : i32
  return
}

module @schedule attributes {transform.with_named_sequence, sym_visibility = "private"} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %slice = transform.structured.match ops{["tensor.insert_slice"]} in %root : (!transform.any_op) -> !transform.any_op
    transform.structured.vectorize %slice : !transform.any_op
    transform.yield
  }
}

// CHECK:       {{^}}1{{$}}
