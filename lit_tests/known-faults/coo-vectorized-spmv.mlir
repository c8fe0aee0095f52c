// Vectorized SpMV on COO without the runtime library loads strided coordinates as if they were contiguous, and prints (
// 37, 50, 706 ).
//
// Pass: sparse-vectorization
// Symptom: wrong result
// Rule: SparseTensorAttrDefs.td, sparse_tensor.encoding: without `soa`, the coordinates of a singleton level are
//   interleaved with those of its parent.
// Debian: shows it
// Upstream: https://github.com/llvm/llvm-project/pull/211004 (confirmed)
//
// testbench case 1: mismatch: check: needs input coo, no runtime library, scaled, vectors
// testbench case 1: mismatch: check: needs input coo, no runtime library, update, vectors
// testbench case 1: mismatch: check: needs input coo, no runtime library, reduction, vectors
// testbench case 1: crash: run: SIGABRT (Aborted): malloc(): invalid size (unsorted): needs by index, input coo, no runtime library, vectors
//
// XFAIL: *
// RUN: mlir-opt %s --sparsifier="enable-runtime-library=false vl=4" \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

#Pairs = #sparse_tensor.encoding<{ map = (r, c) -> (r : compressed(nonunique), c : singleton) }>

func.func @apply(%m: tensor<3x5xf64, #Pairs>, %v: tensor<5xf64>, %acc: tensor<3xf64>) -> tensor<3xf64> {
  %y = linalg.matvec ins(%m, %v : tensor<3x5xf64, #Pairs>, tensor<5xf64>) outs(%acc : tensor<3xf64>) -> tensor<3xf64>
  return %y : tensor<3xf64>
}
func.func @main() {
  %full = arith.constant dense<[[1.0, 2.0, 3.0, 4.0, 0.0], [0.0, 5.0, 0.0, 0.0, 0.0], [6.0, 0.0, 0.0, 7.0, 0.0]]> : tensor<3x5xf64>
  %v = arith.constant dense<[1.0, 10.0, 100.0, 1000.0, 10000.0]> : tensor<5xf64>
  %acc = arith.constant dense<0.0> : tensor<3xf64>
  %m = sparse_tensor.convert %full : tensor<3x5xf64> to tensor<3x5xf64, #Pairs>
  %y = call @apply(%m, %v, %acc) : (tensor<3x5xf64, #Pairs>, tensor<5xf64>, tensor<3xf64>) -> tensor<3xf64>
  %at = arith.constant 0 : index
  %pad = arith.constant -1.0 : f64
  %out = vector.transfer_read %y[%at], %pad : tensor<3xf64>, vector<3xf64>
  vector.print %out : vector<3xf64>
  return
}

// CHECK:       ( 4321, 50, 7006 )
