// A realloc frees the old buffer only if it has to grow. It runs clean, and leaks without deallocation.
//
// RUN: testbench run %s -p dealloc -p lower-to-llvm --sanitize --entry f --arg 5 --arg 10 --expect 5
// RUN: testbench run %s -p dealloc -p lower-to-llvm --sanitize --entry f --arg 5 --arg 1 --expect 5
// RUN: not testbench run %s -p lower-to-llvm --sanitize --entry f --arg 5 --arg 10 2>&1 | FileCheck %s

func.func @f(%v: i32, %size: index) -> i32 {
  %zero = arith.constant 0 : index
  %m = memref.alloc() : memref<2xi32>
  linalg.fill ins(%v : i32) outs(%m : memref<2xi32>)
  // CHECK: leak: a buffer of 40 bytes
  // CHECK-NEXT: allocated {{.*}}.mlir:[[@LINE+1]]:
  %resized = memref.realloc %m(%size) : memref<2xi32> to memref<?xi32>
  %r = memref.load %resized[%zero] : memref<?xi32>
  return %r : i32
}
