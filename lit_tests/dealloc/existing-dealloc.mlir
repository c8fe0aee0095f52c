// The pass refuses a program that already frees memory.
//
// RUN: mlir-opt %s --buffer-deallocation-pipeline --verify-diagnostics

func.func private @use(memref<2xi32>)

func.func @f() {
  %m = memref.alloc() : memref<2xi32>
  func.call @use(%m) : (memref<2xi32>) -> ()
  // expected-error @below {{memory free side-effect on MemRef value not supported}}
  memref.dealloc %m : memref<2xi32>
  return
}
