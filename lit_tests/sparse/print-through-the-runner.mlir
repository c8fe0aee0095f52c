// Upstream's own style: mlir-opt, the runner and FileCheck in one pipe.
//
// RUN: mlir-opt %s --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>

func.func @main() {
  %dense = arith.constant dense<[[0.0, 7.0], [8.0, 9.0]]> : tensor<2x2xf64>
  %m = sparse_tensor.convert %dense : tensor<2x2xf64> to tensor<2x2xf64, #CSR>
  sparse_tensor.print %m : tensor<2x2xf64, #CSR>
  bufferization.dealloc_tensor %m : tensor<2x2xf64, #CSR>
  return
}

// CHECK:       nse = 3
// CHECK:       pos[1] : ( 0, 1, 3
// CHECK-NEXT:  crd[1] : ( 1, 0, 1
// CHECK-NEXT:  values : ( 7, 8, 9
