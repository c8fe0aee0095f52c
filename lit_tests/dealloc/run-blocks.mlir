// A block argument is a new buffer on one edge and the caller's on the other. It runs clean, and leaks without
// deallocation.
//
// RUN: testbench run %s -p dealloc -p lower-to-llvm --sanitize --entry f --arg '[1, 2]' --arg 7 --arg true --expect 7
// RUN: testbench run %s -p dealloc -p lower-to-llvm --sanitize --entry f --arg '[1, 2]' --arg 7 --arg false --expect 1
// RUN: not testbench run %s -p lower-to-llvm --sanitize --entry f --arg '[1, 2]' --arg 7 --arg true 2>&1 | FileCheck %s

func.func @f(%given: memref<2xi32>, %v: i32, %fresh: i1) -> i32 {
  %zero = arith.constant 0 : index
  cf.cond_br %fresh, ^make, ^use(%given : memref<2xi32>)
^make:
  // CHECK: leak: a buffer of 8 bytes
  // CHECK-NEXT: allocated {{.*}}.mlir:[[@LINE+1]]:
  %m = memref.alloc() : memref<2xi32>
  linalg.fill ins(%v : i32) outs(%m : memref<2xi32>)
  cf.br ^use(%m : memref<2xi32>)
^use(%chosen: memref<2xi32>):
  %r = memref.load %chosen[%zero] : memref<2xi32>
  return %r : i32
}
