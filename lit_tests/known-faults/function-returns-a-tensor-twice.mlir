// The two results of a function are one buffer, so an update of one changes the other. Debian's unpatched LLVM 22.1.8
// shows it too.
//
// testbench case 1: mismatch: check: needs call, insert, private-function-dynamic-ownership
// testbench case 1: mismatch: check: needs call, insert, matmul
// testbench case 1: mismatch: check: needs call, insert, insert_slice
// testbench case 1: mismatch: check: needs call, elementwise, insert
//
// XFAIL: *
// RUN: mlir-opt %s '--pass-pipeline=builtin.module(one-shot-bufferize{bufferize-function-boundaries allow-return-allocs-from-loops},buffer-deallocation-pipeline{private-function-dynamic-ownership},convert-bufferization-to-memref,scf-forall-to-for,convert-linalg-to-loops,expand-realloc,func.func(lower-vector-mask,lower-vector-multi-reduction),convert-vector-to-scf,expand-strided-metadata,lower-affine,convert-scf-to-cf,convert-complex-to-standard,convert-math-to-funcs,memref-expand,arith-expand,convert-vector-to-llvm,convert-math-to-llvm,convert-math-to-libm,convert-complex-to-libm,convert-vector-to-llvm,convert-complex-to-llvm,finalize-memref-to-llvm,convert-func-to-llvm,convert-arith-to-llvm,convert-index-to-llvm,convert-cf-to-llvm,convert-ub-to-llvm,reconcile-unrealized-casts)' \
// RUN:   | mlir-runner -e main --entry-point-result=void -O0 --shared-libs=%mlir_c_runner_utils,%mlir_runner_utils \
// RUN:   | FileCheck %s
//
// CHECK-NOT: {{.}}
// CHECK: {{^ *}}( -7, 2, 5, 10 ){{ *$}}
// CHECK-NEXT: {{^ *}}( -7, 2, 5, 10 ){{ *$}}
// CHECK-NEXT: {{^ *}}( 14, 2, 5, 10 ){{ *$}}
// CHECK-NEXT: {{^ *}}( -7, 2, 5, 10 ){{ *$}}
// CHECK-NOT: {{.}}

module {
  func.func private @f0(%arg0: tensor<4xi32>, %arg1: i32, %arg2: i1, %arg3: i1) -> (tensor<4xi32>, tensor<4xi32>) {
    return %arg0, %arg0 : tensor<4xi32>, tensor<4xi32>
  }
  func.func @kernel(%arg0: tensor<4xi32>, %arg1: i32, %arg2: i1, %arg3: i1) -> (tensor<4xi32>, tensor<4xi32>, tensor<4xi32>, tensor<4xi32>) {
    %0:2 = call @f0(%arg0, %arg1, %arg2, %arg3) : (tensor<4xi32>, i32, i1, i1) -> (tensor<4xi32>, tensor<4xi32>)
    %c0 = arith.constant 0 : index
    %inserted = tensor.insert %arg1 into %0#1[%c0] : tensor<4xi32>
    %c0_0 = arith.constant 0 : index
    %inserted_1 = tensor.insert %arg1 into %inserted[%c0_0] : tensor<4xi32>
    return %inserted_1, %inserted_1, %0#0, %inserted_1 : tensor<4xi32>, tensor<4xi32>, tensor<4xi32>, tensor<4xi32>
  }
  func.func @main() {
    %cst = arith.constant dense<[14, 2, 5, 10]> : tensor<4xi32>
    %c-7_i32 = arith.constant -7 : i32
    %true = arith.constant true
    %false = arith.constant false
    %0:4 = call @kernel(%cst, %c-7_i32, %true, %false) : (tensor<4xi32>, i32, i1, i1) -> (tensor<4xi32>, tensor<4xi32>, tensor<4xi32>, tensor<4xi32>)
    %c0_i32 = arith.constant 0 : i32
    %c0 = arith.constant 0 : index
    %1 = vector.transfer_read %0#0[%c0], %c0_i32 : tensor<4xi32>, vector<4xi32>
    vector.print %1 : vector<4xi32>
    %c0_i32_0 = arith.constant 0 : i32
    %c0_1 = arith.constant 0 : index
    %2 = vector.transfer_read %0#1[%c0_1], %c0_i32_0 : tensor<4xi32>, vector<4xi32>
    vector.print %2 : vector<4xi32>
    %c0_i32_2 = arith.constant 0 : i32
    %c0_3 = arith.constant 0 : index
    %3 = vector.transfer_read %0#2[%c0_3], %c0_i32_2 : tensor<4xi32>, vector<4xi32>
    vector.print %3 : vector<4xi32>
    %c0_i32_4 = arith.constant 0 : i32
    %c0_5 = arith.constant 0 : index
    %4 = vector.transfer_read %0#3[%c0_5], %c0_i32_4 : tensor<4xi32>, vector<4xi32>
    vector.print %4 : vector<4xi32>
    return
  }
}
