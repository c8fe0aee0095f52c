// Without the analysis, every write gets a copy.
//
// RUN: mlir-opt %s --one-shot-bufferize="bufferize-function-boundaries copy-before-write" --canonicalize \
// RUN:   | FileCheck %s

func.func @f(%t: tensor<4xi32>, %v: i32, %i: index) -> tensor<4xi32> {
  %r = tensor.insert %v into %t[%i] : tensor<4xi32>
  return %r : tensor<4xi32>
}

// CHECK-LABEL: func.func @f(
// CHECK:       %[[NEW:.*]] = memref.alloc
// CHECK:       memref.copy %arg0, %[[NEW]]
// CHECK:       memref.store %arg1, %[[NEW]]
