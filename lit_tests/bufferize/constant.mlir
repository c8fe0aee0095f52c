// A constant becomes a global, which is never written.
//
// RUN: mlir-opt %s --one-shot-bufferize=bufferize-function-boundaries --canonicalize | FileCheck %s
// RUN: testbench run %s -p end-to-end --entry f \
// RUN:   --arg 9 --arg 2 \
// RUN:   --expect '[1, 2, 9, 4]'

func.func @f(%v: i32, %i: index) -> tensor<4xi32> {
  %table = arith.constant dense<[1, 2, 3, 4]> : tensor<4xi32>
  %r = tensor.insert %v into %table[%i] : tensor<4xi32>
  return %r : tensor<4xi32>
}

// CHECK:       memref.global "private" constant
// CHECK-LABEL: func.func @f(
// CHECK:       %[[TABLE:.*]] = memref.get_global
// CHECK:       memref.copy %[[TABLE]], %[[NEW:[a-z]+]]
// CHECK:       memref.store %arg0, %[[NEW]]
