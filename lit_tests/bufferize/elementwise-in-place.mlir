// An elementwise operation may read the buffer that it writes.
//
// RUN: mlir-opt %s --one-shot-bufferize=bufferize-function-boundaries --canonicalize | FileCheck %s
// RUN: testbench run %s -p end-to-end --entry f \
// RUN:   --arg '[1, 2, 3, 4]' \
// RUN:   --expect '[1, 4, 9, 16]'

func.func @f(%t: tensor<4xi32>) -> tensor<4xi32> {
  %r = linalg.mul ins(%t, %t : tensor<4xi32>, tensor<4xi32>) outs(%t : tensor<4xi32>) -> tensor<4xi32>
  return %r : tensor<4xi32>
}

// CHECK-LABEL: func.func @f(
// CHECK-NOT:   memref.{{alloc|copy}}
// CHECK:       linalg.mul ins(%arg0, %arg0 {{.*}} outs(%arg0
