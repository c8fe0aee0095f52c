// The caller will free the result, so a global is returned as a copy.
//
// RUN: mlir-opt %s --buffer-deallocation-pipeline | FileCheck %s

memref.global @table : memref<2xi32> = dense<[1, 2]>

func.func @f() -> memref<2xi32> {
  %m = memref.get_global @table : memref<2xi32>
  return %m : memref<2xi32>
}

// CHECK-LABEL: func.func @f(
// CHECK-NEXT:  %[[TABLE:.*]] = memref.get_global
// CHECK-NEXT:  %[[COPY:.*]] = bufferization.clone %[[TABLE]]
// CHECK-NEXT:  return %[[COPY]]
