// testbench case 1: ok
// Seen on LLVM 22.1.8 (with assertions, patched).
// testbench digests: program=0cd06ea646c8fcfb test=47e59d7163ebf470 views.npz=0fffbee932967d44
//
// RUN: testbench run %s -p 'builtin.module(convert-bufferization-to-memref,scf-forall-to-for,convert-linalg-to-loops,expand-realloc,func.func(lower-vector-mask,lower-vector-multi-reduction),convert-vector-to-scf,expand-strided-metadata,lower-affine,convert-scf-to-cf,convert-complex-to-standard,convert-math-to-funcs,memref-expand,arith-expand,convert-vector-to-llvm,convert-math-to-llvm,convert-math-to-libm,convert-complex-to-libm,convert-vector-to-llvm,convert-complex-to-llvm,finalize-memref-to-llvm,convert-func-to-llvm,convert-arith-to-llvm,convert-index-to-llvm,convert-cf-to-llvm,convert-ub-to-llvm,reconcile-unrealized-casts)' --entry=f -O0 '--arg='%S'/views.views.npz:0' '--arg='%S'/views.views.npz:1' --expect=9

func.func @f(%a: memref<3xi32>, %b: memref<3xi32>) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %x = arith.constant 9 : i32
  memref.store %x, %a[%c1] : memref<3xi32>
  %y = memref.load %b[%c0] : memref<3xi32>
  return %y : i32
}
