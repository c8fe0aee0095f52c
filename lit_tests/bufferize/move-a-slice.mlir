// A slice that is put back elsewhere, over part of itself, is saved first.
//
// RUN: mlir-opt %s --one-shot-bufferize=bufferize-function-boundaries --canonicalize | FileCheck %s
// RUN: testbench run %s -p end-to-end --entry f \
// RUN:   --arg '[1, 2, 3, 4]' \
// RUN:   --expect '[1, 1, 2, 3]'

func.func @f(%t: tensor<4xi32>) -> tensor<4xi32> {
  %slice = tensor.extract_slice %t[0] [3] [1] : tensor<4xi32> to tensor<3xi32>
  %r = tensor.insert_slice %slice into %t[1] [3] [1] : tensor<3xi32> into tensor<4xi32>
  return %r : tensor<4xi32>
}

// CHECK-LABEL: func.func @f(
// CHECK:       memref.alloc
// CHECK-COUNT-2: memref.copy
