// An argument that is not writable is copied first.
//
// RUN: mlir-opt %s --one-shot-bufferize=bufferize-function-boundaries --canonicalize | FileCheck %s
// RUN: testbench run %s -p end-to-end --entry f \
// RUN:   --arg '[1, 2, 3, 4]' --arg 9 --arg 1 \
// RUN:   --expect '[1, 9, 3, 4]'

func.func @f(%t: tensor<4xi32> {bufferization.writable = false}, %v: i32, %i: index) -> tensor<4xi32> {
  %r = tensor.insert %v into %t[%i] : tensor<4xi32>
  return %r : tensor<4xi32>
}

// CHECK-LABEL: func.func @f(
// CHECK:       %[[NEW:.*]] = memref.alloc
// CHECK:       memref.copy %arg0, %[[NEW]]
// CHECK:       memref.store %arg1, %[[NEW]]
