// One of two buffers is returned, and only at run time is it known which to free. It runs clean, and leaks without
// deallocation.
//
// RUN: testbench run %s -p dealloc -p lower-to-llvm --sanitize --entry f --arg 3 --arg 4 --arg true --expect '[3, 3]'
// RUN: testbench run %s -p dealloc -p lower-to-llvm --sanitize --entry f --arg 3 --arg 4 --arg false --expect '[4, 4]'
// RUN: not testbench run %s -p lower-to-llvm --sanitize --entry f --arg 3 --arg 4 --arg true 2>&1 | FileCheck %s

func.func @f(%v: i32, %w: i32, %first: i1) -> memref<2xi32> {
  %a = memref.alloc() : memref<2xi32>
  linalg.fill ins(%v : i32) outs(%a : memref<2xi32>)
  // CHECK: leak: a buffer of 8 bytes
  // CHECK-NEXT: allocated {{.*}}.mlir:[[@LINE+1]]:
  %b = memref.alloc() : memref<2xi32>
  linalg.fill ins(%w : i32) outs(%b : memref<2xi32>)
  %chosen = arith.select %first, %a, %b : memref<2xi32>
  return %chosen : memref<2xi32>
}
