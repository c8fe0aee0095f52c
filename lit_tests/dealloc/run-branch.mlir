// A branch yields a new buffer or the caller's, so the free depends on the path. It runs clean, and leaks without
// deallocation.
//
// RUN: testbench run %s -p dealloc -p lower-to-llvm --sanitize --entry f --arg '[1, 2]' --arg 7 --arg true --expect 7
// RUN: testbench run %s -p dealloc -p lower-to-llvm --sanitize --entry f --arg '[1, 2]' --arg 7 --arg false --expect 1
// RUN: not testbench run %s -p lower-to-llvm --sanitize --entry f --arg '[1, 2]' --arg 7 --arg true 2>&1 | FileCheck %s

func.func @f(%given: memref<2xi32>, %v: i32, %fresh: i1) -> i32 {
  %zero = arith.constant 0 : index
  %chosen = scf.if %fresh -> memref<2xi32> {
    // CHECK: leak: a buffer of 8 bytes
    // CHECK-NEXT: allocated {{.*}}.mlir:[[@LINE+1]]:
    %m = memref.alloc() : memref<2xi32>
    linalg.fill ins(%v : i32) outs(%m : memref<2xi32>)
    scf.yield %m : memref<2xi32>
  } else {
    scf.yield %given : memref<2xi32>
  }
  %r = memref.load %chosen[%zero] : memref<2xi32>
  return %r : i32
}
