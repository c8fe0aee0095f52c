// A buffer that one trip allocates is freed in that trip.
//
// RUN: mlir-opt %s --buffer-deallocation-pipeline | FileCheck %s

func.func private @use(memref<2xi32>)

func.func @f(%from: index, %to: index, %step: index) {
  scf.for %i = %from to %to step %step {
    %m = memref.alloc() : memref<2xi32>
    func.call @use(%m) : (memref<2xi32>) -> ()
  }
  return
}

// CHECK-LABEL: func.func @f(
// CHECK:       scf.for
// CHECK-NEXT:  %[[M:.*]] = memref.alloc
// CHECK-NEXT:  call @use
// CHECK-NEXT:  memref.dealloc %[[M]]
// CHECK-NEXT:  }
// CHECK-NEXT:  return
