// The caller frees what a call returns. It runs clean, and leaks without deallocation.
//
// RUN: testbench run %s -p dealloc -p lower-to-llvm --sanitize --entry f --arg 5 --expect 5
// RUN: not testbench run %s -p lower-to-llvm --sanitize --entry f --arg 5 2>&1 | FileCheck %s

func.func private @filled(%v: i32) -> memref<2xi32> {
  // CHECK: leak: a buffer of 8 bytes
  // CHECK-NEXT: allocated {{.*}}.mlir:[[@LINE+1]]:
  %m = memref.alloc() : memref<2xi32>
  linalg.fill ins(%v : i32) outs(%m : memref<2xi32>)
  return %m : memref<2xi32>
}

func.func @f(%v: i32) -> i32 {
  %zero = arith.constant 0 : index
  %m = call @filled(%v) : (i32) -> memref<2xi32>
  %r = memref.load %m[%zero] : memref<2xi32>
  return %r : i32
}
