// A slice that is only read becomes a subview.
//
// RUN: mlir-opt %s --one-shot-bufferize=bufferize-function-boundaries --canonicalize | FileCheck %s
// RUN: testbench run %s -p end-to-end --entry f \
// RUN:   --arg '[1, 2, 3, 4]' --arg 1 \
// RUN:   --expect 4

func.func @f(%t: tensor<4xi32>, %i: index) -> i32 {
  %odd = tensor.extract_slice %t[1] [2] [2] : tensor<4xi32> to tensor<2xi32>
  %v = tensor.extract %odd[%i] : tensor<2xi32>
  return %v : i32
}

// CHECK-LABEL: func.func @f(
// CHECK-NOT:   memref.{{alloc|copy}}
// CHECK:       %[[VIEW:.*]] = memref.subview %arg0[1] [2] [2]
// CHECK-NEXT:  memref.load %[[VIEW]]
