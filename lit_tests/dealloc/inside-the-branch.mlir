// A buffer that stays in a branch is freed there, without a flag.
//
// RUN: mlir-opt %s --buffer-deallocation-pipeline | FileCheck %s

func.func private @use(memref<2xi32>)

func.func @f(%taken: i1) {
  scf.if %taken {
    %m = memref.alloc() : memref<2xi32>
    func.call @use(%m) : (memref<2xi32>) -> ()
  }
  return
}

// CHECK-LABEL: func.func @f(
// CHECK-NEXT:  scf.if %arg0 {
// CHECK-NEXT:  %[[M:.*]] = memref.alloc
// CHECK-NEXT:  call @use
// CHECK-NEXT:  memref.dealloc %[[M]]
// CHECK-NEXT:  }
// CHECK-NEXT:  return
