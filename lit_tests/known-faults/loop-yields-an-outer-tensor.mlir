// A tensor from outside that a loop yields is written in place, though it is still read. Debian's unpatched LLVM
// 22.1.8 shows it too.
//
// testbench case 1: mismatch: check: needs extract_slice, for, insert, while
// testbench case 1: mismatch: check: needs call, for, insert, reshape
//
// XFAIL: *
// RUN: mlir-opt %s '--pass-pipeline=builtin.module(one-shot-bufferize{bufferize-function-boundaries allow-return-allocs-from-loops},buffer-deallocation-pipeline,convert-bufferization-to-memref,scf-forall-to-for,convert-linalg-to-loops,expand-realloc,func.func(lower-vector-mask,lower-vector-multi-reduction),convert-vector-to-scf,expand-strided-metadata,lower-affine,convert-scf-to-cf,convert-complex-to-standard,convert-math-to-funcs,memref-expand,arith-expand,convert-vector-to-llvm,convert-math-to-llvm,convert-math-to-libm,convert-complex-to-libm,convert-vector-to-llvm,convert-complex-to-llvm,finalize-memref-to-llvm,convert-func-to-llvm,convert-arith-to-llvm,convert-index-to-llvm,convert-cf-to-llvm,convert-ub-to-llvm,reconcile-unrealized-casts)' \
// RUN:   | mlir-runner -e main --entry-point-result=void -O0 --shared-libs=%mlir_c_runner_utils,%mlir_runner_utils \
// RUN:   | FileCheck %s
//
// CHECK-NOT: {{.}}
// CHECK: {{^ *}}( ( -7, 15, 37, 13 ), ( 33, 13, 27, 12 ) ){{ *$}}
// CHECK-NEXT: {{^ *}}( ( 34, 15, 37, 13 ), ( 33, 13, 27, 12 ) ){{ *$}}
// CHECK-NOT: {{.}}

module {
  func.func @kernel(%arg0: tensor<2x4xi32>, %arg1: i32, %arg2: i1, %arg3: i1) -> (tensor<2x4xi32>, tensor<2x4xi32>) {
    %extracted_slice = tensor.extract_slice %arg0[0, 0] [2, 4] [1, 1] : tensor<2x4xi32> to tensor<2x4xi32>
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c2_0 = arith.constant 2 : index
    %0:2 = scf.for %arg4 = %c0 to %c2_0 step %c1 iter_args(%arg5 = %arg0, %arg6 = %extracted_slice) -> (tensor<2x4xi32>, tensor<2x4xi32>) {
      %2 = arith.remui %arg4, %c2 : index
      %3 = arith.cmpi eq, %2, %c1 : index
      %c0_13 = arith.constant 0 : index
      %c0_14 = arith.constant 0 : index
      %inserted_15 = tensor.insert %arg1 into %arg6[%c0_13, %c0_14] : tensor<2x4xi32>
      scf.yield %extracted_slice, %inserted_15 : tensor<2x4xi32>, tensor<2x4xi32>
    }
    %c0_1 = arith.constant 0 : index
    %c0_2 = arith.constant 0 : index
    %inserted = tensor.insert %arg1 into %0#0[%c0_1, %c0_2] : tensor<2x4xi32>
    %c0_3 = arith.constant 0 : index
    %c0_4 = arith.constant 0 : index
    %inserted_5 = tensor.insert %arg1 into %inserted[%c0_3, %c0_4] : tensor<2x4xi32>
    %c0_6 = arith.constant 0 : index
    %c0_7 = arith.constant 0 : index
    %inserted_8 = tensor.insert %arg1 into %inserted_5[%c0_6, %c0_7] : tensor<2x4xi32>
    %c0_9 = arith.constant 0 : index
    %c1_10 = arith.constant 1 : index
    %c2_11 = arith.constant 2 : index
    %c2_12 = arith.constant 2 : index
    %1:3 = scf.while (%arg4 = %c0_9, %arg5 = %inserted_8, %arg6 = %inserted_8) : (index, tensor<2x4xi32>, tensor<2x4xi32>) -> (index, tensor<2x4xi32>, tensor<2x4xi32>) {
      %2 = arith.cmpi ult, %arg4, %c2_12 : index
      scf.condition(%2) %arg4, %arg5, %arg6 : index, tensor<2x4xi32>, tensor<2x4xi32>
    } do {
    ^bb0(%arg4: index, %arg5: tensor<2x4xi32>, %arg6: tensor<2x4xi32>):
      %2 = arith.remui %arg4, %c2_11 : index
      %3 = arith.cmpi eq, %2, %c1_10 : index
      %4 = arith.addi %arg4, %c1_10 : index
      scf.yield %4, %arg6, %arg6 : index, tensor<2x4xi32>, tensor<2x4xi32>
    }
    return %1#2, %extracted_slice : tensor<2x4xi32>, tensor<2x4xi32>
  }
  func.func @main() {
    %cst = arith.constant dense<[[34, 15, 37, 13], [33, 13, 27, 12]]> : tensor<2x4xi32>
    %c-7_i32 = arith.constant -7 : i32
    %true = arith.constant true
    %false = arith.constant false
    %0:2 = call @kernel(%cst, %c-7_i32, %true, %false) : (tensor<2x4xi32>, i32, i1, i1) -> (tensor<2x4xi32>, tensor<2x4xi32>)
    %c0_i32 = arith.constant 0 : i32
    %c0 = arith.constant 0 : index
    %1 = vector.transfer_read %0#0[%c0, %c0], %c0_i32 : tensor<2x4xi32>, vector<2x4xi32>
    vector.print %1 : vector<2x4xi32>
    %c0_i32_0 = arith.constant 0 : i32
    %c0_1 = arith.constant 0 : index
    %2 = vector.transfer_read %0#1[%c0_1, %c0_1], %c0_i32_0 : tensor<2x4xi32>, vector<2x4xi32>
    vector.print %2 : vector<2x4xi32>
    return
  }
}
