// The sparsifier transposes an operand with a dense level, and sparse_tensor.unary then sees entries that it did not
// store. Debian's unpatched LLVM 22.1.8 shows it too.
//
// testbench case 1: mismatch: check: needs input dense level, input permuted, several sparse inputs, unary
//
// XFAIL: *
// RUN: mlir-opt %s '--pass-pipeline=builtin.module(sparsifier)' \
// RUN:   | mlir-runner -e main --entry-point-result=void -O0 --shared-libs=%mlir_c_runner_utils,%mlir_runner_utils \
// RUN:   | FileCheck %s
//
// CHECK-NOT: {{.}}
// CHECK: {{^ *}}( ( ( 0, 9 ), ( 0, 24 ), ( -7, 11 ), ( 24, 0 ), ( 0, 0 ), ( 0, 0 ), ( 0, 0 ), ( -27, 21 ), ( 0, 0 ) ), ( ( -7, -24 ), ( -22, 35 ), ( 0, -8 ), ( 24, 0 ), ( 0, 0 ), ( 0, 0 ), ( -8, 35 ), ( 21, 20 ), ( 33, 10 ) ) ){{ *$}}
// CHECK-NOT: {{.}}

#map = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
#sparse = #sparse_tensor.encoding<{ map = (d0, d1, d2) -> (d0 : compressed, d1 : compressed, d2 : dense) }>
#sparse1 = #sparse_tensor.encoding<{ map = (d0, d1, d2) -> (d0 : compressed, d2 : compressed, d1 : compressed) }>
module {
  func.func @kernel(%arg0: tensor<2x9x2xf64, #sparse>, %arg1: tensor<2x9x2xf64, #sparse1>, %arg2: tensor<2x9x2xf64>) -> tensor<2x9x2xf64> {
    %cst = arith.constant 7.000000e+00 : f64
    %0 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%arg0, %arg1 : tensor<2x9x2xf64, #sparse>, tensor<2x9x2xf64, #sparse1>) outs(%arg2 : tensor<2x9x2xf64>) {
    ^bb0(%in: f64, %in_0: f64, %out: f64):
      %1 = sparse_tensor.unary %in : f64 to f64
       present = {
      ^bb0(%arg3: f64):
        %3 = arith.addf %arg3, %cst : f64
        sparse_tensor.yield %3 : f64
      }
       absent = {
      }
      %2 = arith.mulf %1, %in_0 : f64
      linalg.yield %2 : f64
    } -> tensor<2x9x2xf64>
    return %0 : tensor<2x9x2xf64>
  }
  func.func @main() {
    %cst = arith.constant dense<[[[5.000000e+00, 2.000000e+00], [-2.000000e+00, 1.000000e+00], [0.000000e+00, 4.000000e+00], [5.000000e+00, -1.000000e+00], [0.000000e+00, 0.000000e+00], [-2.000000e+00, 0.000000e+00], [0.000000e+00, 0.000000e+00], [2.000000e+00, 0.000000e+00], [-3.000000e+00, 0.000000e+00]], [[0.000000e+00, 5.000000e+00], [4.000000e+00, 0.000000e+00], [0.000000e+00, 1.000000e+00], [-1.000000e+00, 0.000000e+00], [-3.000000e+00, -1.000000e+00], [4.000000e+00, -3.000000e+00], [-3.000000e+00, 0.000000e+00], [0.000000e+00, -2.000000e+00], [4.000000e+00, -2.000000e+00]]]> : tensor<2x9x2xf64>
    %0 = sparse_tensor.convert %cst : tensor<2x9x2xf64> to tensor<2x9x2xf64, #sparse>
    %cst_0 = arith.constant dense<[[[0.000000e+00, 1.000000e+00], [0.000000e+00, 3.000000e+00], [-1.000000e+00, 1.000000e+00], [2.000000e+00, 0.000000e+00], [-2.000000e+00, 5.000000e+00], [0.000000e+00, 0.000000e+00], [0.000000e+00, 1.000000e+00], [-3.000000e+00, 3.000000e+00], [0.000000e+00, 0.000000e+00]], [[-1.000000e+00, -2.000000e+00], [-2.000000e+00, 5.000000e+00], [0.000000e+00, -1.000000e+00], [4.000000e+00, 0.000000e+00], [0.000000e+00, 0.000000e+00], [0.000000e+00, 0.000000e+00], [-2.000000e+00, 5.000000e+00], [3.000000e+00, 4.000000e+00], [3.000000e+00, 2.000000e+00]]]> : tensor<2x9x2xf64>
    %1 = sparse_tensor.convert %cst_0 : tensor<2x9x2xf64> to tensor<2x9x2xf64, #sparse1>
    %cst_1 = arith.constant dense<[[[3.000000e+00, 3.000000e+00], [-1.000000e+00, -1.000000e+00], [5.000000e+00, 2.000000e+00], [1.000000e+00, 4.000000e+00], [2.000000e+00, -3.000000e+00], [4.000000e+00, -2.000000e+00], [1.000000e+00, 2.000000e+00], [5.000000e+00, -2.000000e+00], [-3.000000e+00, 4.000000e+00]], [[5.000000e+00, -1.000000e+00], [3.000000e+00, 4.000000e+00], [1.000000e+00, 3.000000e+00], [5.000000e+00, -1.000000e+00], [3.000000e+00, 2.000000e+00], [-1.000000e+00, 5.000000e+00], [-3.000000e+00, 2.000000e+00], [-3.000000e+00, -3.000000e+00], [-1.000000e+00, -1.000000e+00]]]> : tensor<2x9x2xf64>
    %2 = call @kernel(%0, %1, %cst_1) : (tensor<2x9x2xf64, #sparse>, tensor<2x9x2xf64, #sparse1>, tensor<2x9x2xf64>) -> tensor<2x9x2xf64>
    %cst_2 = arith.constant 0.000000e+00 : f64
    %c0 = arith.constant 0 : index
    %3 = vector.transfer_read %2[%c0, %c0, %c0], %cst_2 : tensor<2x9x2xf64>, vector<2x9x2xf64>
    %cst_3 = arith.constant dense<0.000000e+00> : vector<2x9x2xf64>
    %4 = arith.addf %3, %cst_3 : vector<2x9x2xf64>
    vector.print %4 : vector<2x9x2xf64>
    return
  }
}
