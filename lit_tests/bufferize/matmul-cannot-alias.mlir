// A matrix product reads elements that it has passed, so it cannot write its own input.
//
// RUN: mlir-opt %s --one-shot-bufferize=bufferize-function-boundaries --canonicalize | FileCheck %s
// RUN: testbench run %s -p end-to-end --entry f \
// RUN:   --arg '[[1, 2], [3, 4]]' \
// RUN:   --expect '[[8, 12], [18, 26]]'

func.func @f(%t: tensor<2x2xi32>) -> tensor<2x2xi32> {
  %r = linalg.matmul ins(%t, %t : tensor<2x2xi32>, tensor<2x2xi32>) outs(%t : tensor<2x2xi32>) -> tensor<2x2xi32>
  return %r : tensor<2x2xi32>
}

// CHECK-LABEL: func.func @f(
// CHECK:       %[[NEW:.*]] = memref.alloc
// CHECK:       memref.copy %arg0, %[[NEW]]
// CHECK:       linalg.matmul ins(%arg0, %arg0 {{.*}} outs(%[[NEW]]
