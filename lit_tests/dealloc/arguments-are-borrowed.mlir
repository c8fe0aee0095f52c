// A function never frees what it is given.
//
// RUN: mlir-opt %s --buffer-deallocation-pipeline | FileCheck %s

func.func private @use(memref<2xi32>)

func.func @f(%m: memref<2xi32>) {
  func.call @use(%m) : (memref<2xi32>) -> ()
  return
}

// CHECK-LABEL: func.func @f(
// CHECK-NEXT:  call @use
// CHECK-NEXT:  return
