// SpMM becomes one library call on two dense matrices.
//
// RUN: mlir-opt %s --linalg-generalize-named-ops --sparse-gpu-codegen=num-threads=0 | FileCheck %s
// RUN: %if gpu %{ testbench run %s -p gpu-libgen --entry f \
// RUN:   --arg '[[1, 0, 2, 0], [0, 0, 0, 0], [0, 3, 0, 4], [5, 0, 0, 6]]' --arg '[[0, 1, 1, 0], [2, 0, 0, 0], [0, 0, 0, 3], [1, 0, 0, 0]]' --arg '[[1, 0, 2, 0], [0, 0, 0, 0], [0, 3, 0, 4], [5, 0, 0, 6]]' \
// RUN:   --expect '[[1, 1, 3, 6], [0, 0, 0, 0], [10, 3, 0, 4], [11, 5, 5, 6]]' %}

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>

func.func @f(%a: tensor<4x4xf64, #CSR>, %b: tensor<4x4xf64>, %c: tensor<4x4xf64>) -> tensor<4x4xf64> {
  %r = linalg.matmul ins(%a, %b : tensor<4x4xf64, #CSR>, tensor<4x4xf64>)
      outs(%c : tensor<4x4xf64>) -> tensor<4x4xf64>
  return %r : tensor<4x4xf64>
}

// CHECK:       gpu.create_csr
// CHECK-COUNT-2: gpu.create_dn_tensor
// CHECK:       gpu.spmm async
// CHECK-NOT:   linalg
