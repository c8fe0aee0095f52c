// The caller still needs a tensor that the callee writes, so the caller copies.
//
// RUN: mlir-opt %s --one-shot-bufferize=bufferize-function-boundaries --canonicalize | FileCheck %s
// RUN: testbench run %s -p end-to-end --entry f \
// RUN:   --arg '[1, 2, 3, 4]' --arg 9 --arg 1 \
// RUN:   --expect 9 --expect 2

func.func private @callee(%t: tensor<4xi32>, %v: i32, %i: index) -> i32 {
  %new = tensor.insert %v into %t[%i] : tensor<4xi32>
  %r = tensor.extract %new[%i] : tensor<4xi32>
  return %r : i32
}

func.func @f(%t: tensor<4xi32>, %v: i32, %i: index) -> (i32, i32) {
  %theirs = call @callee(%t, %v, %i) : (tensor<4xi32>, i32, index) -> i32
  %ours = tensor.extract %t[%i] : tensor<4xi32>
  return %theirs, %ours : i32, i32
}

// CHECK-LABEL: func.func @f(
// CHECK:       memref.alloc
// CHECK:       memref.copy %arg0
// CHECK:       call @callee
