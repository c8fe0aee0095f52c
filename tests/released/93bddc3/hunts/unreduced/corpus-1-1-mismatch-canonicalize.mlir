// testbench case 1: mismatch: canonicalize
// Seen on LLVM 22.1.8 (with assertions, patched).
// testbench digests: program=37e68736933e8b0c test=e6af89896be0bde6
// returned value 1 is 482729711, and 239 in the source
// given argument 1 = 482729711
// given argument 2 = 1
// @main ends by printing returned value 1.
// The last mlir-opt only finishes the lowering.
//
// RUN: mlir-opt %s '--pass-pipeline=builtin.module(canonicalize)' \
// RUN:   | mlir-opt '--pass-pipeline=builtin.module(convert-bufferization-to-memref,scf-forall-to-for,convert-linalg-to-loops,expand-realloc,func.func(lower-vector-mask,lower-vector-multi-reduction),convert-vector-to-scf,expand-strided-metadata,lower-affine,convert-scf-to-cf,convert-complex-to-standard,convert-math-to-funcs,memref-expand,arith-expand,convert-vector-to-llvm,convert-math-to-llvm,convert-math-to-libm,convert-complex-to-libm,convert-vector-to-llvm,convert-complex-to-llvm,finalize-memref-to-llvm,convert-func-to-llvm,convert-arith-to-llvm,convert-index-to-llvm,convert-cf-to-llvm,convert-ub-to-llvm,reconcile-unrealized-casts)' \
// RUN:   | mlir-runner -e main --entry-point-result=void -O0 --shared-libs=%mlir_c_runner_utils,%mlir_runner_utils \
// RUN:   | FileCheck %s
// END.
//
// CHECK-NOT: {{.}}
// CHECK: {{^ *}}239{{ *$}}
// CHECK-NOT: {{.}}

module {
  func.func @low_byte(%arg0: index, %arg1: index) -> index {
    %0 = arith.index_castui %arg0 : index to i8
    %c0 = arith.constant 0 : index
    %c4 = arith.constant 4 : index
    %c3 = arith.constant 3 : index
    %1 = affine.for %arg2 = 0 to 4 step 3 iter_args(%arg3 = %arg1) -> (index) {
      %2 = arith.index_castui %0 : i8 to index
      affine.yield %2 : index
    }
    return %1 : index
  }
  func.func @main() {
    %c482729711 = arith.constant 482729711 : index
    %c1 = arith.constant 1 : index
    %0 = call @low_byte(%c482729711, %c1) : (index, index) -> index
    vector.print %0 : index
    return
  }
}
