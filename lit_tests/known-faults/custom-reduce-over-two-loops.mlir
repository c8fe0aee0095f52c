// sparse_tensor.reduce over two loops with a parallel loop between them gives wrong numbers. Debian's unpatched LLVM
// 22.1.8 shows it too.
//
// testbench case 1: mismatch: check: needs reduce, reduction
//
// XFAIL: *
// RUN: mlir-opt %s '--pass-pipeline=builtin.module(sparsifier)' \
// RUN:   | mlir-runner -e main --entry-point-result=void -O0 --shared-libs=%mlir_c_runner_utils,%mlir_runner_utils \
// RUN:   | FileCheck %s
//
// CHECK-NOT: {{.}}
// CHECK: {{^ *}}( 5, 5 ){{ *$}}
// CHECK-NOT: {{.}}

#map = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
#map1 = affine_map<(d0, d1, d2) -> (d1)>
#sparse = #sparse_tensor.encoding<{ map = (d0, d1, d2) -> (d0 : compressed, d1 : compressed, d2 : compressed) }>
module {
  func.func @kernel(%arg0: tensor<2x2x2xf64, #sparse>, %arg1: tensor<2xf64>) -> tensor<2xf64> {
    %cst = arith.constant -1.000000e+02 : f64
    %0 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["reduction", "parallel", "reduction"]} ins(%arg0 : tensor<2x2x2xf64, #sparse>) outs(%arg1 : tensor<2xf64>) {
    ^bb0(%in: f64, %out: f64):
      %1 = sparse_tensor.reduce %out, %in, %cst : f64 {
      ^bb0(%arg2: f64, %arg3: f64):
        %2 = arith.maximumf %arg2, %arg3 : f64
        sparse_tensor.yield %2 : f64
      }
      linalg.yield %1 : f64
    } -> tensor<2xf64>
    return %0 : tensor<2xf64>
  }
  func.func @main() {
    %cst = arith.constant dense<[[[3.000000e+00, 2.000000e+00], [-1.000000e+00, 5.000000e+00]], [[5.000000e+00, 1.000000e+00], [-2.000000e+00, 3.000000e+00]]]> : tensor<2x2x2xf64>
    %0 = sparse_tensor.convert %cst : tensor<2x2x2xf64> to tensor<2x2x2xf64, #sparse>
    %cst_0 = arith.constant dense<-1.000000e+02> : tensor<2xf64>
    %1 = call @kernel(%0, %cst_0) : (tensor<2x2x2xf64, #sparse>, tensor<2xf64>) -> tensor<2xf64>
    %cst_1 = arith.constant 0.000000e+00 : f64
    %c0 = arith.constant 0 : index
    %2 = vector.transfer_read %1[%c0], %cst_1 : tensor<2xf64>, vector<2xf64>
    %cst_2 = arith.constant dense<0.000000e+00> : vector<2xf64>
    %3 = arith.addf %2, %cst_2 : vector<2xf64>
    vector.print %3 : vector<2xf64>
    return
  }
}
