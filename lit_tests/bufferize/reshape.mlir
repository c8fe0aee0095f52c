// Expanding a shape needs no copy.
//
// RUN: mlir-opt %s --one-shot-bufferize=bufferize-function-boundaries --canonicalize | FileCheck %s
// RUN: testbench run %s -p end-to-end --entry f \
// RUN:   --arg '[1, 2, 3, 4]' --arg 1 --arg 0 \
// RUN:   --expect 3

func.func @f(%t: tensor<4xi32>, %i: index, %j: index) -> i32 {
  %square = tensor.expand_shape %t [[0, 1]] output_shape [2, 2] : tensor<4xi32> into tensor<2x2xi32>
  %v = tensor.extract %square[%i, %j] : tensor<2x2xi32>
  return %v : i32
}

// CHECK-LABEL: func.func @f(
// CHECK-NOT:   memref.{{alloc|copy}}
// CHECK:       memref.expand_shape %arg0
// CHECK-NEXT:  memref.load
