// Each trip replaces the buffer that the loop carries. The first one is the caller's. It runs clean, and leaks
// without deallocation.
//
// RUN: testbench run %s -p dealloc -p lower-to-llvm --sanitize --entry f --arg '[1, 1]' --arg 3 --expect 8
// RUN: testbench run %s -p dealloc -p lower-to-llvm --sanitize --entry f --arg '[1, 1]' --arg 0 --expect 1
// RUN: not testbench run %s -p lower-to-llvm --sanitize --entry f --arg '[1, 1]' --arg 3 2>&1 | FileCheck %s

func.func @f(%given: memref<2xi32>, %trips: index) -> i32 {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %last = scf.for %i = %zero to %trips step %one iter_args(%carried = %given) -> memref<2xi32> {
    %old = memref.load %carried[%zero] : memref<2xi32>
    %twice = arith.addi %old, %old : i32
    // CHECK: leak: 3 buffers of 24 bytes
    // CHECK-NEXT: allocated {{.*}}.mlir:[[@LINE+1]]:
    %next = memref.alloc() : memref<2xi32>
    linalg.fill ins(%twice : i32) outs(%next : memref<2xi32>)
    scf.yield %next : memref<2xi32>
  }
  %r = memref.load %last[%zero] : memref<2xi32>
  return %r : i32
}
