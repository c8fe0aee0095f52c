// The two results of a function are one buffer, so an update of one changes the other.
//
// Pass: one-shot-bufferize
// Symptom: wrong result
// Rule: TensorOps.td, tensor.insert: the result is a copy of the destination with one element changed, so no other
//   tensor changes. The pass calls bufferize-function-boundaries experimental, but this is none of the cases that it
//   excludes.
// Debian: shows it
// Upstream: none known
//
// testbench case 1: mismatch: check: needs call, insert, private-function-dynamic-ownership
// testbench case 1: mismatch: check: needs call, insert, matmul
// testbench case 1: mismatch: check: needs call, insert, insert_slice
// testbench case 1: mismatch: check: needs call, elementwise, insert
//
// XFAIL: *
// RUN: mlir-opt %s --one-shot-bufferize='bufferize-function-boundaries allow-return-allocs-from-loops' | mlir-opt --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

func.func private @twice(%t: tensor<i32>) -> (tensor<i32>, tensor<i32>) {
  return %t, %t : tensor<i32>, tensor<i32>
}

func.func @main() {
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  %t = tensor.from_elements %one : tensor<i32>
  %first, %second = call @twice(%t) : (tensor<i32>) -> (tensor<i32>, tensor<i32>)
  %changed = tensor.insert %two into %second[] : tensor<i32>
  %kept = tensor.extract %first[] : tensor<i32>
  vector.print %kept : i32
  return
}

// CHECK:       {{^}}1{{$}}
