// A returned allocation is neither freed nor copied.
//
// RUN: mlir-opt %s --buffer-deallocation-pipeline | FileCheck %s

func.func @f() -> memref<2xi32> {
  %m = memref.alloc() : memref<2xi32>
  return %m : memref<2xi32>
}

// CHECK-LABEL: func.func @f(
// CHECK-NEXT:  %[[M:.*]] = memref.alloc
// CHECK-NEXT:  return %[[M]]
