// A tensor that a loop carries stays in one buffer, and the loop carries nothing.
//
// RUN: mlir-opt %s --one-shot-bufferize=bufferize-function-boundaries --canonicalize | FileCheck %s
// RUN: testbench run %s -p end-to-end --entry f \
// RUN:   --arg '[1, 2, 3, 4]' --arg 3 \
// RUN:   --expect '[0, 1, 2, 4]'

func.func @f(%t: tensor<4xi32>, %n: index) -> tensor<4xi32> {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %r = scf.for %i = %zero to %n step %one iter_args(%carried = %t) -> tensor<4xi32> {
    %v = arith.index_cast %i : index to i32
    %next = tensor.insert %v into %carried[%i] : tensor<4xi32>
    scf.yield %next : tensor<4xi32>
  }
  return %r : tensor<4xi32>
}

// CHECK-LABEL: func.func @f(
// CHECK-NOT:   memref.{{alloc|copy}}
// CHECK:       scf.for
// CHECK-NOT:   iter_args
// CHECK:       memref.store %{{.*}}, %arg0
