// A product with a blocked operand of dynamic shape loses an entry. Debian's unpatched LLVM 22.1.8 shows it too.
//
// testbench case 1: mismatch: check: needs dynamic shapes, input blocks, input dense level, several sparse inputs
//
// XFAIL: *
// RUN: mlir-opt %s '--pass-pipeline=builtin.module(sparsifier)' \
// RUN:   | mlir-runner -e main --entry-point-result=void -O0 --shared-libs=%mlir_c_runner_utils,%mlir_runner_utils \
// RUN:   | FileCheck %s
//
// CHECK-NOT: {{.}}
// CHECK: {{^ *}}2{{ *$}}
// CHECK-NEXT: {{^ *}}2{{ *$}}
// CHECK-NEXT: {{^ *}}2{{ *$}}
// CHECK-NEXT: {{^ *}}( ( ( 0, 0 ), ( 12, 0 ) ), ( ( 0, 0 ), ( -10, 0 ) ) ){{ *$}}
// CHECK-NOT: {{.}}

#map = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
#map1 = affine_map<(d0, d1, d2) -> (d0, d2)>
#sparse = #sparse_tensor.encoding<{ map = (d0, d1, d2) -> (d0 : compressed, d1 : compressed, d2 : compressed) }>
#sparse1 = #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 floordiv 2 : compressed, d1 floordiv 2 : compressed, d0 mod 2 : dense, d1 mod 2 : dense) }>
module {
  func.func @kernel(%arg0: tensor<?x?x?xf64, #sparse>, %arg1: tensor<?x?xf64, #sparse1>, %arg2: tensor<?x?x?xf64>) -> tensor<?x?x?xf64> {
    %0 = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%arg0, %arg1 : tensor<?x?x?xf64, #sparse>, tensor<?x?xf64, #sparse1>) outs(%arg2 : tensor<?x?x?xf64>) {
    ^bb0(%in: f64, %in_0: f64, %out: f64):
      %1 = arith.mulf %in, %in_0 : f64
      linalg.yield %1 : f64
    } -> tensor<?x?x?xf64>
    return %0 : tensor<?x?x?xf64>
  }
  func.func @main() {
    %cst = arith.constant dense<[[[0.000000e+00, 0.000000e+00], [4.000000e+00, 0.000000e+00]], [[0.000000e+00, -1.000000e+00], [-2.000000e+00, 3.000000e+00]]]> : tensor<2x2x2xf64>
    %0 = sparse_tensor.convert %cst : tensor<2x2x2xf64> to tensor<?x?x?xf64, #sparse>
    %cst_0 = arith.constant dense<[[3.000000e+00, -1.000000e+00], [5.000000e+00, 0.000000e+00]]> : tensor<2x2xf64>
    %1 = sparse_tensor.convert %cst_0 : tensor<2x2xf64> to tensor<?x?xf64, #sparse1>
    %cst_1 = arith.constant dense<[[[2.000000e+00, 2.000000e+00], [3.000000e+00, 1.000000e+00]], [[-1.000000e+00, -3.000000e+00], [1.000000e+00, 4.000000e+00]]]> : tensor<2x2x2xf64>
    %cast = tensor.cast %cst_1 : tensor<2x2x2xf64> to tensor<?x?x?xf64>
    %2 = call @kernel(%0, %1, %cast) : (tensor<?x?x?xf64, #sparse>, tensor<?x?xf64, #sparse1>, tensor<?x?x?xf64>) -> tensor<?x?x?xf64>
    %cst_2 = arith.constant 0.000000e+00 : f64
    %c0 = arith.constant 0 : index
    %dim = tensor.dim %2, %c0 : tensor<?x?x?xf64>
    vector.print %dim : index
    %c1 = arith.constant 1 : index
    %dim_3 = tensor.dim %2, %c1 : tensor<?x?x?xf64>
    vector.print %dim_3 : index
    %c2 = arith.constant 2 : index
    %dim_4 = tensor.dim %2, %c2 : tensor<?x?x?xf64>
    vector.print %dim_4 : index
    %c0_5 = arith.constant 0 : index
    %3 = vector.transfer_read %2[%c0_5, %c0_5, %c0_5], %cst_2 : tensor<?x?x?xf64>, vector<2x2x2xf64>
    %cst_6 = arith.constant dense<0.000000e+00> : vector<2x2x2xf64>
    %4 = arith.addf %3, %cst_6 : vector<2x2x2xf64>
    vector.print %4 : vector<2x2x2xf64>
    return
  }
}
