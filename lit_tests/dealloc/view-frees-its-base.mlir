// It is the allocation that is freed, once, and not the view of it.
//
// RUN: mlir-opt %s --buffer-deallocation-pipeline | FileCheck %s

func.func private @use(memref<1xi32, strided<[1], offset: 1>>)

func.func @f() {
  %m = memref.alloc() : memref<2xi32>
  %view = memref.subview %m[1] [1] [1] : memref<2xi32> to memref<1xi32, strided<[1], offset: 1>>
  call @use(%view) : (memref<1xi32, strided<[1], offset: 1>>) -> ()
  return
}

// CHECK-LABEL: func.func @f(
// CHECK:       %[[M:.*]] = memref.alloc
// CHECK:       call @use
// CHECK-NEXT:  memref.dealloc %[[M]]
// CHECK-NEXT:  return
