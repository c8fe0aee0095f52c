// A buffer that later blocks use is freed in the last of them.
//
// RUN: mlir-opt %s --buffer-deallocation-pipeline | FileCheck %s

func.func private @use(memref<2xi32>)

func.func @f(%taken: i1) {
  %m = memref.alloc() : memref<2xi32>
  cf.cond_br %taken, ^detour, ^end
^detour:
  func.call @use(%m) : (memref<2xi32>) -> ()
  cf.br ^end
^end:
  func.call @use(%m) : (memref<2xi32>) -> ()
  return
}

// CHECK-LABEL: func.func @f(
// CHECK:       %[[M:.*]] = memref.alloc
// CHECK-NOT:   memref.dealloc
// CHECK:       call @use
// CHECK-NOT:   memref.dealloc
// CHECK:       call @use
// CHECK:       memref.dealloc
// CHECK-NOT:   memref.dealloc
// CHECK:       return
