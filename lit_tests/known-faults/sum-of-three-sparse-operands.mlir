// A reduction over the sum of three sparse operands of different ranks gives 71. Debian's unpatched LLVM 22.1.8 shows
// it too.
//
// testbench case 1: mismatch: check: needs reduction, scaled, several sparse inputs, sum of operands
//
// XFAIL: *
// RUN: mlir-opt %s '--pass-pipeline=builtin.module(sparsifier)' \
// RUN:   | mlir-runner -e main --entry-point-result=void -O0 --shared-libs=%mlir_c_runner_utils,%mlir_runner_utils \
// RUN:   | FileCheck %s
//
// CHECK-NOT: {{.}}
// CHECK: {{^ *}}69{{ *$}}
// CHECK-NOT: {{.}}

#map = affine_map<(d0, d1, d2) -> (d0, d2)>
#map1 = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
#map2 = affine_map<(d0, d1, d2) -> (d1)>
#map3 = affine_map<(d0, d1, d2) -> ()>
#sparse = #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : compressed, d1 : compressed) }>
#sparse1 = #sparse_tensor.encoding<{ map = (d0, d1, d2) -> (d0 : compressed, d1 : compressed, d2 : compressed) }>
#sparse2 = #sparse_tensor.encoding<{ map = (d0) -> (d0 : compressed) }>
module {
  func.func @kernel(%arg0: tensor<4x2xf64, #sparse>, %arg1: tensor<4x2x2xf64, #sparse1>, %arg2: tensor<2xf64, #sparse2>, %arg3: tensor<f64>) -> tensor<f64> {
    %cst = arith.constant 2.000000e+00 : f64
    %0 = linalg.generic {indexing_maps = [#map, #map1, #map2, #map3], iterator_types = ["reduction", "reduction", "reduction"]} ins(%arg0, %arg1, %arg2 : tensor<4x2xf64, #sparse>, tensor<4x2x2xf64, #sparse1>, tensor<2xf64, #sparse2>) outs(%arg3 : tensor<f64>) {
    ^bb0(%in: f64, %in_0: f64, %in_1: f64, %out: f64):
      %1 = arith.addf %in, %in_0 : f64
      %2 = arith.mulf %in_1, %cst : f64
      %3 = arith.addf %1, %2 : f64
      %4 = arith.addf %out, %3 : f64
      linalg.yield %4 : f64
    } -> tensor<f64>
    return %0 : tensor<f64>
  }
  func.func @main() {
    %cst = arith.constant dense<[[0.000000e+00, 0.000000e+00], [-3.000000e+00, 4.000000e+00], [2.000000e+00, 0.000000e+00], [-3.000000e+00, 4.000000e+00]]> : tensor<4x2xf64>
    %0 = sparse_tensor.convert %cst : tensor<4x2xf64> to tensor<4x2xf64, #sparse>
    %cst_0 = arith.constant dense<[[[0.000000e+00, 0.000000e+00], [0.000000e+00, 0.000000e+00]], [[0.000000e+00, 5.000000e+00], [0.000000e+00, 0.000000e+00]], [[0.000000e+00, 4.000000e+00], [0.000000e+00, 0.000000e+00]], [[1.000000e+00, 0.000000e+00], [-2.000000e+00, 0.000000e+00]]]> : tensor<4x2x2xf64>
    %1 = sparse_tensor.convert %cst_0 : tensor<4x2x2xf64> to tensor<4x2x2xf64, #sparse1>
    %cst_1 = arith.constant dense<[3.000000e+00, 0.000000e+00]> : tensor<2xf64>
    %2 = sparse_tensor.convert %cst_1 : tensor<2xf64> to tensor<2xf64, #sparse2>
    %cst_2 = arith.constant dense<5.000000e+00> : tensor<f64>
    %3 = call @kernel(%0, %1, %2, %cst_2) : (tensor<4x2xf64, #sparse>, tensor<4x2x2xf64, #sparse1>, tensor<2xf64, #sparse2>, tensor<f64>) -> tensor<f64>
    %cst_3 = arith.constant 0.000000e+00 : f64
    %extracted = tensor.extract %3[] : tensor<f64>
    %4 = arith.addf %extracted, %cst_3 : f64
    vector.print %4 : f64
    return
  }
}
