// A constant that a loop yields is written in place, which crashes. Debian's unpatched LLVM 22.1.8 shows it too.
//
// testbench case 1: crash: run: SIGSEGV (Segmentation fault): needs constant, for, insert
// testbench case 1: crash: run: SIGSEGV (Segmentation fault): needs call, constant, for, insert
// testbench case 1: crash: run: SIGSEGV (Segmentation fault) in memrefCopy: needs constant, extract_slice, for, insert_slice
//
// REQUIRES: asserts
// XFAIL: *
// RUN: mlir-opt %s '--pass-pipeline=builtin.module(one-shot-bufferize{bufferize-function-boundaries allow-return-allocs-from-loops},buffer-deallocation-pipeline,convert-bufferization-to-memref,scf-forall-to-for,convert-linalg-to-loops,expand-realloc,func.func(lower-vector-mask,lower-vector-multi-reduction),convert-vector-to-scf,expand-strided-metadata,lower-affine,convert-scf-to-cf,convert-complex-to-standard,convert-math-to-funcs,memref-expand,arith-expand,convert-vector-to-llvm,convert-math-to-llvm,convert-math-to-libm,convert-complex-to-libm,convert-vector-to-llvm,convert-complex-to-llvm,finalize-memref-to-llvm,convert-func-to-llvm,convert-arith-to-llvm,convert-index-to-llvm,convert-cf-to-llvm,convert-ub-to-llvm,reconcile-unrealized-casts)' \
// RUN:   | mlir-runner -e main --entry-point-result=void -O0 --shared-libs=%mlir_c_runner_utils,%mlir_runner_utils \
// RUN:   | FileCheck %s
//
// CHECK-NOT: {{.}}
// CHECK: {{^ *}}( -7, 54, 54, 56 ){{ *$}}
// CHECK-NOT: {{.}}

module {
  func.func @kernel(%arg0: tensor<4xi32>, %arg1: i32, %arg2: i1, %arg3: i1) -> tensor<4xi32> {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c2_0 = arith.constant 2 : index
    %0:2 = scf.for %arg4 = %c0 to %c2_0 step %c1 iter_args(%arg5 = %arg0, %arg6 = %arg0) -> (tensor<4xi32>, tensor<4xi32>) {
      %1 = arith.remui %arg4, %c2 : index
      %2 = arith.cmpi eq, %1, %c1 : index
      %cst = arith.constant dense<[64, 54, 54, 56]> : tensor<4xi32>
      %c0_2 = arith.constant 0 : index
      %inserted_3 = tensor.insert %arg1 into %cst[%c0_2] : tensor<4xi32>
      scf.yield %inserted_3, %cst : tensor<4xi32>, tensor<4xi32>
    }
    %c0_1 = arith.constant 0 : index
    %inserted = tensor.insert %arg1 into %0#1[%c0_1] : tensor<4xi32>
    return %inserted : tensor<4xi32>
  }
  func.func @main() {
    %cst = arith.constant dense<[8, 5, 32, 11]> : tensor<4xi32>
    %c-7_i32 = arith.constant -7 : i32
    %true = arith.constant true
    %false = arith.constant false
    %0 = call @kernel(%cst, %c-7_i32, %true, %false) : (tensor<4xi32>, i32, i1, i1) -> tensor<4xi32>
    %c0_i32 = arith.constant 0 : i32
    %c0 = arith.constant 0 : index
    %1 = vector.transfer_read %0[%c0], %c0_i32 : tensor<4xi32>, vector<4xi32>
    vector.print %1 : vector<4xi32>
    return
  }
}
