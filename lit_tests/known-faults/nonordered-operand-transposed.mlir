// A product with a nonordered operand that has to be transposed gives wrong numbers. Debian's unpatched LLVM 22.1.8
// shows it too.
//
// testbench case 1: mismatch: check: needs input nonordered, input permuted, several sparse inputs
// testbench case 1: mismatch: check: needs input nonordered, no runtime library, several sparse inputs, transposed
//
// XFAIL: *
// RUN: mlir-opt %s '--pass-pipeline=builtin.module(sparsifier)' \
// RUN:   | mlir-runner -e main --entry-point-result=void -O0 --shared-libs=%mlir_c_runner_utils,%mlir_runner_utils \
// RUN:   | FileCheck %s
//
// CHECK-NOT: {{.}}
// CHECK: {{^ *}}( ( 2, 9 ), ( 0, 18 ) ){{ *$}}
// CHECK-NOT: {{.}}

#map = affine_map<(d0, d1) -> (d0, d1)>
#sparse = #sparse_tensor.encoding<{ map = (d0, d1) -> (d1 : compressed(nonordered), d0 : compressed) }>
#sparse1 = #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : compressed, d1 : compressed) }>
module {
  func.func @kernel(%arg0: tensor<2x2xf64, #sparse>, %arg1: tensor<2x2xf64>, %arg2: tensor<2x2xf64, #sparse1>, %arg3: tensor<2x2xf64>) -> tensor<2x2xf64> {
    %0 = linalg.generic {indexing_maps = [#map, #map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%arg0, %arg1, %arg2 : tensor<2x2xf64, #sparse>, tensor<2x2xf64>, tensor<2x2xf64, #sparse1>) outs(%arg3 : tensor<2x2xf64>) {
    ^bb0(%in: f64, %in_0: f64, %in_1: f64, %out: f64):
      %1 = arith.mulf %in, %in_0 : f64
      %2 = arith.mulf %1, %in_1 : f64
      linalg.yield %2 : f64
    } -> tensor<2x2xf64>
    return %0 : tensor<2x2xf64>
  }
  func.func @main() {
    %cst = arith.constant dense<[0, 2]> : tensor<2xindex>
    %cst_0 = arith.constant dense<[0, 1]> : tensor<2xindex>
    %cst_1 = arith.constant dense<[0, 2, 4]> : tensor<3xindex>
    %cst_2 = arith.constant dense<[0, 1, 0, 1]> : tensor<4xindex>
    %cst_3 = arith.constant dense<[1.000000e+00, -2.000000e+00, 3.000000e+00, -3.000000e+00]> : tensor<4xf64>
    %0 = sparse_tensor.assemble (%cst, %cst_0, %cst_1, %cst_2), %cst_3 : (tensor<2xindex>, tensor<2xindex>, tensor<3xindex>, tensor<4xindex>), tensor<4xf64> to tensor<2x2xf64, #sparse>
    %cst_4 = arith.constant dense<[[-2.000000e+00, 1.000000e+00], [3.000000e+00, 3.000000e+00]]> : tensor<2x2xf64>
    %cst_5 = arith.constant dense<[0, 2]> : tensor<2xindex>
    %cst_6 = arith.constant dense<[0, 1]> : tensor<2xindex>
    %cst_7 = arith.constant dense<[0, 2, 3]> : tensor<3xindex>
    %cst_8 = arith.constant dense<[0, 1, 1]> : tensor<3xindex>
    %cst_9 = arith.constant dense<[-1.000000e+00, 3.000000e+00, -2.000000e+00]> : tensor<3xf64>
    %1 = sparse_tensor.assemble (%cst_5, %cst_6, %cst_7, %cst_8), %cst_9 : (tensor<2xindex>, tensor<2xindex>, tensor<3xindex>, tensor<3xindex>), tensor<3xf64> to tensor<2x2xf64, #sparse1>
    %cst_10 = arith.constant dense<[[-1.000000e+00, 2.000000e+00], [-3.000000e+00, 5.000000e+00]]> : tensor<2x2xf64>
    %2 = call @kernel(%0, %cst_4, %1, %cst_10) : (tensor<2x2xf64, #sparse>, tensor<2x2xf64>, tensor<2x2xf64, #sparse1>, tensor<2x2xf64>) -> tensor<2x2xf64>
    %cst_11 = arith.constant 0.000000e+00 : f64
    %c0 = arith.constant 0 : index
    %3 = vector.transfer_read %2[%c0, %c0], %cst_11 : tensor<2x2xf64>, vector<2x2xf64>
    %cst_12 = arith.constant dense<0.000000e+00> : vector<2x2xf64>
    %4 = arith.addf %3, %cst_12 : vector<2x2xf64>
    vector.print %4 : vector<2x2xf64>
    return
  }
}
