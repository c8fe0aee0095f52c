// A loop may not yield another buffer than it was given, unless that is allowed.
//
// RUN: mlir-opt %s --one-shot-bufferize=bufferize-function-boundaries --verify-diagnostics
// RUN: mlir-opt %s --one-shot-bufferize="bufferize-function-boundaries allow-return-allocs-from-loops" | FileCheck %s

func.func @f(%t: tensor<4xi32>, %v: i32, %from: index, %to: index, %step: index) -> tensor<4xi32> {
  %r = scf.for %i = %from to %to step %step iter_args(%carried = %t) -> tensor<4xi32> {
    %new = tensor.from_elements %v, %v, %v, %v : tensor<4xi32>
    // expected-error @+1 {{Yield operand #0 is not equivalent to the corresponding iter bbArg}}
    scf.yield %new : tensor<4xi32>
  }
  return %r : tensor<4xi32>
}

// CHECK:       scf.for {{.*}} iter_args
// CHECK:       memref.alloc
// CHECK:       scf.yield
