// A fill overwrites everything, so its new buffer does not get the old contents.
//
// RUN: mlir-opt %s --one-shot-bufferize=bufferize-function-boundaries --canonicalize | FileCheck %s
// RUN: testbench run %s -p end-to-end --entry f \
// RUN:   --arg '[1, 2, 3, 4]' --arg 9 \
// RUN:   --expect '[9, 9, 9, 9]' --expect '[1, 2, 3, 4]'

func.func @f(%t: tensor<4xi32>, %v: i32) -> (tensor<4xi32>, tensor<4xi32>) {
  %r = linalg.fill ins(%v : i32) outs(%t : tensor<4xi32>) -> tensor<4xi32>
  return %r, %t : tensor<4xi32>, tensor<4xi32>
}

// CHECK-LABEL: func.func @f(
// CHECK:       %[[NEW:.*]] = memref.alloc
// CHECK-NEXT:  linalg.fill {{.*}} outs(%[[NEW]]
