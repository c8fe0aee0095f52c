// A temporary that ends up in a slice is built in that slice.
//
// RUN: mlir-opt %s --eliminate-empty-tensors --one-shot-bufferize=bufferize-function-boundaries --cse --canonicalize \
// RUN:   | FileCheck %s

func.func @f(%t: tensor<4xi32>, %v: i32) -> tensor<4xi32> {
  %empty = tensor.empty() : tensor<2xi32>
  %filled = linalg.fill ins(%v : i32) outs(%empty : tensor<2xi32>) -> tensor<2xi32>
  %r = tensor.insert_slice %filled into %t[2] [2] [1] : tensor<2xi32> into tensor<4xi32>
  return %r : tensor<4xi32>
}

// CHECK-LABEL: func.func @f(
// CHECK-NOT:   memref.{{alloc|copy}}
// CHECK:       %[[VIEW:.*]] = memref.subview %arg0[2]
// CHECK-NEXT:  linalg.fill {{.*}} outs(%[[VIEW]]
// CHECK-NEXT:  return
