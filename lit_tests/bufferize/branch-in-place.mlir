// A write in one branch does not conflict with passing the tensor on in the other.
//
// RUN: mlir-opt %s --one-shot-bufferize=bufferize-function-boundaries --canonicalize | FileCheck %s
// RUN: testbench run %s -p end-to-end --entry f \
// RUN:   --arg '[1, 2, 3, 4]' --arg 9 --arg 0 --arg false \
// RUN:   --expect '[1, 2, 3, 4]'

func.func @f(%t: tensor<4xi32>, %v: i32, %i: index, %write: i1) -> tensor<4xi32> {
  %r = scf.if %write -> tensor<4xi32> {
    %new = tensor.insert %v into %t[%i] : tensor<4xi32>
    scf.yield %new : tensor<4xi32>
  } else {
    scf.yield %t : tensor<4xi32>
  }
  return %r : tensor<4xi32>
}

// CHECK-LABEL: func.func @f(
// CHECK-NOT:   memref.{{alloc|copy}}
// CHECK:       scf.if
// CHECK-NEXT:  memref.store %arg1, %arg0
