// SpGEMM estimates, computes, asks for the size, and copies the product out.
//
// RUN: mlir-opt %s --linalg-generalize-named-ops --sparse-gpu-codegen=num-threads=0 | FileCheck %s
// RUN: %if gpu %{ testbench run %s -p gpu-libgen --entry f \
// RUN:   --arg '[[1, 0, 2, 0], [0, 0, 0, 0], [0, 3, 0, 4], [5, 0, 0, 6]]' --arg '[[0, 1, 1, 0], [2, 0, 0, 0], [0, 0, 0, 3], [1, 0, 0, 0]]' \
// RUN:   --expect '[[0, 1, 1, 6], [0, 0, 0, 0], [10, 0, 0, 0], [6, 5, 5, 0]]' %}

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed), posWidth = 32, crdWidth = 32 }>

func.func @f(%a: tensor<4x4xf64, #CSR>, %b: tensor<4x4xf64, #CSR>) -> tensor<4x4xf64, #CSR> {
  %c = tensor.empty() : tensor<4x4xf64, #CSR>
  %r = linalg.matmul ins(%a, %b : tensor<4x4xf64, #CSR>, tensor<4x4xf64, #CSR>)
      outs(%c : tensor<4x4xf64, #CSR>) -> tensor<4x4xf64, #CSR>
  return %r : tensor<4x4xf64, #CSR>
}

// CHECK-COUNT-2: WORK_ESTIMATION
// CHECK-COUNT-2: COMPUTE
// CHECK:       gpu.spmat_get_size
// CHECK:       gpu.spgemm_copy
// CHECK:       sparse_tensor.assemble
