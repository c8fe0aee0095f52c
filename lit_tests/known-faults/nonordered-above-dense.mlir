// A copy through a nonordered level above a dense one loses entries. Debian's unpatched LLVM 22.1.8 shows it too.
//
// testbench case 1: mismatch: check: needs conversion, input dense level, input nonordered, input permuted
//
// XFAIL: *
// RUN: mlir-opt %s '--pass-pipeline=builtin.module(sparsifier)' \
// RUN:   | mlir-runner -e main --entry-point-result=void -O0 --shared-libs=%mlir_c_runner_utils,%mlir_runner_utils \
// RUN:   | FileCheck %s
//
// CHECK-NOT: {{.}}
// CHECK: {{^ *}}( ( ( 1, 0, 2, 3, 0, 0 ), ( 5, 0, 0, -1, 0, 0 ) ), ( ( 2, 0, 0, 0, 3, 0 ), ( 3, 0, -1, 0, 0, 0 ) ) ){{ *$}}
// CHECK-NOT: {{.}}

#map = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
#sparse = #sparse_tensor.encoding<{ map = (d0, d1, d2) -> (d0 : compressed, d2 : compressed(nonordered), d1 : dense) }>
module {
  func.func @kernel(%arg0: tensor<2x2x6xf64>, %arg1: tensor<2x2x6xf64>) -> tensor<2x2x6xf64> {
    %0 = sparse_tensor.convert %arg0 : tensor<2x2x6xf64> to tensor<2x2x6xf64, #sparse>
    %1 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%0 : tensor<2x2x6xf64, #sparse>) outs(%arg1 : tensor<2x2x6xf64>) {
    ^bb0(%in: f64, %out: f64):
      linalg.yield %in : f64
    } -> tensor<2x2x6xf64>
    return %1 : tensor<2x2x6xf64>
  }
  func.func @main() {
    %cst = arith.constant dense<[[[1.000000e+00, 0.000000e+00, 2.000000e+00, 3.000000e+00, 0.000000e+00, 0.000000e+00], [5.000000e+00, 0.000000e+00, 0.000000e+00, -1.000000e+00, 0.000000e+00, 0.000000e+00]], [[2.000000e+00, 0.000000e+00, 0.000000e+00, 0.000000e+00, 3.000000e+00, 0.000000e+00], [3.000000e+00, 0.000000e+00, -1.000000e+00, 0.000000e+00, 0.000000e+00, 0.000000e+00]]]> : tensor<2x2x6xf64>
    %cst_0 = arith.constant dense<[[[5.000000e+00, -1.000000e+00, -1.000000e+00, 1.000000e+00, -3.000000e+00, 2.000000e+00], [-1.000000e+00, -2.000000e+00, 2.000000e+00, 1.000000e+00, 4.000000e+00, 2.000000e+00]], [[1.000000e+00, -2.000000e+00, 4.000000e+00, 2.000000e+00, -3.000000e+00, 3.000000e+00], [-1.000000e+00, 1.000000e+00, 1.000000e+00, 5.000000e+00, -2.000000e+00, 1.000000e+00]]]> : tensor<2x2x6xf64>
    %0 = call @kernel(%cst, %cst_0) : (tensor<2x2x6xf64>, tensor<2x2x6xf64>) -> tensor<2x2x6xf64>
    %cst_1 = arith.constant 0.000000e+00 : f64
    %c0 = arith.constant 0 : index
    %1 = vector.transfer_read %0[%c0, %c0, %c0], %cst_1 : tensor<2x2x6xf64>, vector<2x2x6xf64>
    %cst_2 = arith.constant dense<0.000000e+00> : vector<2x2x6xf64>
    %2 = arith.addf %1, %cst_2 : vector<2x2x6xf64>
    vector.print %2 : vector<2x2x6xf64>
    return
  }
}
