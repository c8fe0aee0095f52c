// A local buffer is freed at the end of its block, not after its last use.
//
// RUN: mlir-opt %s --buffer-deallocation-pipeline | FileCheck %s

func.func private @use(memref<2xi32>)

func.func @f(%other: memref<2xi32>) {
  %m = memref.alloc() : memref<2xi32>
  func.call @use(%m) : (memref<2xi32>) -> ()
  func.call @use(%other) : (memref<2xi32>) -> ()
  return
}

// CHECK-LABEL: func.func @f(
// CHECK:       %[[M:.*]] = memref.alloc
// CHECK-NEXT:  call @use(%[[M]])
// CHECK-NEXT:  call @use(%arg0)
// CHECK-NEXT:  memref.dealloc %[[M]]
// CHECK-NEXT:  return
