// A while loop replaces its buffer until the value passes a limit. It runs clean, and leaks without deallocation.
//
// RUN: testbench run %s -p dealloc -p lower-to-llvm --sanitize --entry f --arg '[1, 1]' --arg 10 --expect 16
// RUN: testbench run %s -p dealloc -p lower-to-llvm --sanitize --entry f --arg '[1, 1]' --arg 0 --expect 1
// RUN: not testbench run %s -p lower-to-llvm --sanitize --entry f --arg '[1, 1]' --arg 10 2>&1 | FileCheck %s

func.func @f(%given: memref<2xi32>, %limit: i32) -> i32 {
  %zero = arith.constant 0 : index
  %last = scf.while (%tested = %given) : (memref<2xi32>) -> memref<2xi32> {
    %now = memref.load %tested[%zero] : memref<2xi32>
    %below = arith.cmpi slt, %now, %limit : i32
    scf.condition(%below) %tested : memref<2xi32>
  } do {
  ^bb0(%carried: memref<2xi32>):
    %old = memref.load %carried[%zero] : memref<2xi32>
    %twice = arith.addi %old, %old : i32
    // CHECK: leak: 4 buffers of 32 bytes
    // CHECK-NEXT: allocated {{.*}}.mlir:[[@LINE+1]]:
    %next = memref.alloc() : memref<2xi32>
    linalg.fill ins(%twice : i32) outs(%next : memref<2xi32>)
    scf.yield %next : memref<2xi32>
  }
  %r = memref.load %last[%zero] : memref<2xi32>
  return %r : i32
}
