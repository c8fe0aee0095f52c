// Of two inserts into one tensor, exactly one needs a copy.
//
// RUN: mlir-opt %s --one-shot-bufferize=bufferize-function-boundaries --canonicalize | FileCheck %s
// RUN: testbench run %s -p end-to-end --entry f \
// RUN:   --arg '[1, 2, 3, 4]' --arg 9 --arg 0 --arg 3 \
// RUN:   --expect '[9, 2, 3, 4]' --expect '[1, 2, 3, 9]'

func.func @f(%t: tensor<4xi32>, %v: i32, %i: index, %j: index) -> (tensor<4xi32>, tensor<4xi32>) {
  %first = tensor.insert %v into %t[%i] : tensor<4xi32>
  %second = tensor.insert %v into %t[%j] : tensor<4xi32>
  return %first, %second : tensor<4xi32>, tensor<4xi32>
}

// CHECK-LABEL: func.func @f(
// CHECK:       memref.alloc
// CHECK:       memref.copy
// CHECK-NOT:   memref.{{alloc|copy}}
// CHECK:       return
