// A nonordered operand, transposed into a sparse output, is inserted out of order. Debian's unpatched LLVM 22.1.8
// shows it too.
//
// testbench case 1: crash: run: false && "non-lexicographic insertion"
// testbench case 1: mismatch: run: needs input nonordered, output coo, output permuted, sparse output
// testbench case 1: mismatch: run: needs input nonordered, input permuted, no runtime library, several sparse inputs, sparse output, sum of operands, transposed
// testbench case 1: crash: run: SIGSEGV (Segmentation fault): needs binary, input dense level, input nonordered, no runtime library, output permuted, several sparse inputs, sparse output
// testbench case 1: crash: run: SIGSEGV (Segmentation fault): needs absent region, input nonordered, no runtime library, output dense level, output permuted, sparse output, unary
// testbench case 1: timeout: run: needs buffer initialization, conversion, input coo, input dense level, input nonordered, input soa, no runtime library, parallel loops, reduction, several sparse inputs, sparse output, sum of operands, transposed, vectors
//
// REQUIRES: asserts
// XFAIL: *
// RUN: mlir-opt %s '--pass-pipeline=builtin.module(sparsifier)' \
// RUN:   | mlir-runner -e main --entry-point-result=void -O0 --shared-libs=%mlir_c_runner_utils,%mlir_runner_utils \
// RUN:   | FileCheck %s
//
// CHECK-NOT: {{.}}
// CHECK: {{^ *}}( ( 0, 0 ), ( 0, 3 ), ( 2, 3 ), ( 0, 0 ) ){{ *$}}
// CHECK-NOT: {{.}}

#map = affine_map<(d0, d1) -> (d0, d1)>
#map1 = affine_map<(d0, d1) -> (d1, d0)>
#sparse = #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : compressed(nonordered), d1 : compressed) }>
#sparse1 = #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : compressed, d1 : compressed) }>
module {
  func.func @kernel(%arg0: tensor<2x4xf64, #sparse>) -> tensor<4x2xf64, #sparse1> {
    %0 = tensor.empty() : tensor<4x2xf64, #sparse1>
    %1 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel"]} ins(%arg0 : tensor<2x4xf64, #sparse>) outs(%0 : tensor<4x2xf64, #sparse1>) {
    ^bb0(%in: f64, %out: f64):
      linalg.yield %in : f64
    } -> tensor<4x2xf64, #sparse1>
    return %1 : tensor<4x2xf64, #sparse1>
  }
  func.func @main() {
    %cst = arith.constant dense<[[0.000000e+00, 0.000000e+00, 2.000000e+00, 0.000000e+00], [0.000000e+00, 3.000000e+00, 3.000000e+00, 0.000000e+00]]> : tensor<2x4xf64>
    %0 = sparse_tensor.convert %cst : tensor<2x4xf64> to tensor<2x4xf64, #sparse>
    %1 = call @kernel(%0) : (tensor<2x4xf64, #sparse>) -> tensor<4x2xf64, #sparse1>
    %cst_0 = arith.constant 0.000000e+00 : f64
    %2 = sparse_tensor.convert %1 : tensor<4x2xf64, #sparse1> to tensor<4x2xf64>
    %c0 = arith.constant 0 : index
    %3 = vector.transfer_read %2[%c0, %c0], %cst_0 : tensor<4x2xf64>, vector<4x2xf64>
    %cst_1 = arith.constant dense<0.000000e+00> : vector<4x2xf64>
    %4 = arith.addf %3, %cst_1 : vector<4x2xf64>
    vector.print %4 : vector<4x2xf64>
    return
  }
}
