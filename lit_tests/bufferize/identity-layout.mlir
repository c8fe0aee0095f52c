// Function boundaries can be plain memrefs.
//
// RUN: mlir-opt %s --one-shot-bufferize="bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map" --canonicalize \
// RUN:   | FileCheck %s

func.func @f(%t: tensor<4xi32>, %v: i32, %i: index) -> tensor<4xi32> {
  %r = tensor.insert %v into %t[%i] : tensor<4xi32>
  return %r : tensor<4xi32>
}

// CHECK-LABEL: func.func @f(
// CHECK-SAME:  %arg0: memref<4xi32>,
// CHECK-NOT:   strided
