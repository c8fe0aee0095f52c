// linalg.index names the wrong loop once the sparsifier has reordered the loops. Debian's unpatched LLVM 22.1.8 shows
// it too.
//
// testbench case 1: mismatch: check: needs by index, reduction
// testbench case 1: mismatch: check: needs by index, sparse output, transposed
//
// XFAIL: *
// RUN: mlir-opt %s '--pass-pipeline=builtin.module(sparsifier)' \
// RUN:   | mlir-runner -e main --entry-point-result=void -O0 --shared-libs=%mlir_c_runner_utils,%mlir_runner_utils \
// RUN:   | FileCheck %s
//
// CHECK-NOT: {{.}}
// CHECK: {{^ *}}( 1, 4, -4, -5, -6, -5, -1, 1, -2 ){{ *$}}
// CHECK-NOT: {{.}}

#map = affine_map<(d0, d1) -> (d1)>
#map1 = affine_map<(d0, d1) -> (d0)>
#sparse = #sparse_tensor.encoding<{ map = (d0) -> (d0 : compressed) }>
module {
  func.func @kernel(%arg0: tensor<9xf64, #sparse>, %arg1: tensor<2xf64>, %arg2: tensor<9xf64>) -> tensor<9xf64> {
    %0 = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["reduction", "parallel"]} ins(%arg0, %arg1 : tensor<9xf64, #sparse>, tensor<2xf64>) outs(%arg2 : tensor<9xf64>) {
    ^bb0(%in: f64, %in_0: f64, %out: f64):
      %1 = linalg.index 0 : index
      %2 = arith.index_cast %1 : index to i64
      %3 = arith.sitofp %2 : i64 to f64
      %4 = arith.mulf %in_0, %3 : f64
      %5 = arith.mulf %in, %4 : f64
      %6 = arith.addf %out, %5 : f64
      linalg.yield %6 : f64
    } -> tensor<9xf64>
    return %0 : tensor<9xf64>
  }
  func.func @main() {
    %cst = arith.constant dense<[0.000000e+00, 0.000000e+00, 2.000000e+00, 2.000000e+00, 3.000000e+00, 4.000000e+00, 0.000000e+00, 0.000000e+00, 0.000000e+00]> : tensor<9xf64>
    %0 = sparse_tensor.convert %cst : tensor<9xf64> to tensor<9xf64, #sparse>
    %cst_0 = arith.constant dense<[-2.000000e+00, -1.000000e+00]> : tensor<2xf64>
    %cst_1 = arith.constant dense<[1.000000e+00, 4.000000e+00, -2.000000e+00, -3.000000e+00, -3.000000e+00, -1.000000e+00, -1.000000e+00, 1.000000e+00, -2.000000e+00]> : tensor<9xf64>
    %1 = call @kernel(%0, %cst_0, %cst_1) : (tensor<9xf64, #sparse>, tensor<2xf64>, tensor<9xf64>) -> tensor<9xf64>
    %cst_2 = arith.constant 0.000000e+00 : f64
    %c0 = arith.constant 0 : index
    %2 = vector.transfer_read %1[%c0], %cst_2 : tensor<9xf64>, vector<9xf64>
    %cst_3 = arith.constant dense<0.000000e+00> : vector<9xf64>
    %3 = arith.addf %2, %cst_3 : vector<9xf64>
    vector.print %3 : vector<9xf64>
    return
  }
}
