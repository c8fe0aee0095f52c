// A slice that is filled and put back is filled where it lies.
//
// RUN: mlir-opt %s --one-shot-bufferize=bufferize-function-boundaries --cse --canonicalize | FileCheck %s
// RUN: testbench run %s -p end-to-end --entry f \
// RUN:   --arg '[1, 2, 3, 4]' --arg 9 \
// RUN:   --expect '[1, 9, 9, 4]'

func.func @f(%t: tensor<4xi32>, %v: i32) -> tensor<4xi32> {
  %slice = tensor.extract_slice %t[1] [2] [1] : tensor<4xi32> to tensor<2xi32>
  %filled = linalg.fill ins(%v : i32) outs(%slice : tensor<2xi32>) -> tensor<2xi32>
  %r = tensor.insert_slice %filled into %t[1] [2] [1] : tensor<2xi32> into tensor<4xi32>
  return %r : tensor<4xi32>
}

// CHECK-LABEL: func.func @f(
// CHECK:       %[[VIEW:.*]] = memref.subview %arg0
// CHECK-NEXT:  linalg.fill {{.*}} outs(%[[VIEW]]
// CHECK-NOT:   memref.{{alloc|copy}}
