// A sum of two sparse operands and a dense one inserts one entry of its output twice. Debian's unpatched LLVM 22.1.8
// shows it too.
//
// testbench case 1: crash: run: false && "duplicate insertion"
//
// REQUIRES: asserts
// XFAIL: *
// RUN: mlir-opt %s '--pass-pipeline=builtin.module(sparsifier)' \
// RUN:   | mlir-runner -e main --entry-point-result=void -O0 --shared-libs=%mlir_c_runner_utils,%mlir_runner_utils \
// RUN:   | FileCheck %s
//
// CHECK-NOT: {{.}}
// CHECK: {{^ *}}( ( 1, -3 ), ( 7, 4 ) ){{ *$}}
// CHECK-NOT: {{.}}

#map = affine_map<(d0, d1) -> (d0, d1)>
#map1 = affine_map<(d0, d1) -> (d0)>
#sparse = #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>
#sparse1 = #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : compressed, d1 : compressed) }>
module {
  func.func @kernel(%arg0: tensor<2x2xf64, #sparse>, %arg1: tensor<2x2xf64, #sparse1>, %arg2: tensor<2xf64>) -> tensor<2x2xf64, #sparse1> {
    %cst = arith.constant 2.000000e+00 : f64
    %0 = tensor.empty() : tensor<2x2xf64, #sparse1>
    %1 = linalg.generic {indexing_maps = [#map, #map, #map1, #map], iterator_types = ["parallel", "parallel"]} ins(%arg0, %arg1, %arg2 : tensor<2x2xf64, #sparse>, tensor<2x2xf64, #sparse1>, tensor<2xf64>) outs(%0 : tensor<2x2xf64, #sparse1>) {
    ^bb0(%in: f64, %in_0: f64, %in_1: f64, %out: f64):
      %2 = arith.mulf %in, %cst : f64
      %3 = arith.addf %2, %in_0 : f64
      %4 = arith.addf %3, %in_1 : f64
      linalg.yield %4 : f64
    } -> tensor<2x2xf64, #sparse1>
    return %1 : tensor<2x2xf64, #sparse1>
  }
  func.func @main() {
    %cst = arith.constant dense<0.000000e+00> : tensor<2x2xf64>
    %0 = sparse_tensor.convert %cst : tensor<2x2xf64> to tensor<2x2xf64, #sparse>
    %cst_0 = arith.constant dense<[[4.000000e+00, 0.000000e+00], [2.000000e+00, -1.000000e+00]]> : tensor<2x2xf64>
    %1 = sparse_tensor.convert %cst_0 : tensor<2x2xf64> to tensor<2x2xf64, #sparse1>
    %cst_1 = arith.constant dense<[-3.000000e+00, 5.000000e+00]> : tensor<2xf64>
    %2 = call @kernel(%0, %1, %cst_1) : (tensor<2x2xf64, #sparse>, tensor<2x2xf64, #sparse1>, tensor<2xf64>) -> tensor<2x2xf64, #sparse1>
    %cst_2 = arith.constant 0.000000e+00 : f64
    %3 = sparse_tensor.convert %2 : tensor<2x2xf64, #sparse1> to tensor<2x2xf64>
    %c0 = arith.constant 0 : index
    %4 = vector.transfer_read %3[%c0, %c0], %cst_2 : tensor<2x2xf64>, vector<2x2xf64>
    %cst_3 = arith.constant dense<0.000000e+00> : vector<2x2xf64>
    %5 = arith.addf %4, %cst_3 : vector<2x2xf64>
    vector.print %5 : vector<2x2xf64>
    return
  }
}
