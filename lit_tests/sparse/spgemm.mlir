// SpGEMM gathers each row in a dense workspace, then compresses it.
//
// RUN: mlir-opt %s --linalg-generalize-named-ops --sparse-reinterpret-map --sparsification | FileCheck %s
// RUN: testbench run %s -p sparse-codegen --entry combine \
// RUN:   --arg '[[1, 0, 2, 0], [0, 0, 0, 0], [0, 3, 0, 4], [5, 0, 0, 6]]' --arg '[[0, 1, 1, 0], [2, 0, 0, 0], [0, 0, 0, 3], [1, 0, 0, 0]]' \
// RUN:   --expect '[[0, 1, 1, 6], [0, 0, 0, 0], [10, 0, 0, 0], [6, 5, 5, 0]]'

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>

func.func @combine(%a: tensor<4x4xf64, #CSR>, %b: tensor<4x4xf64, #CSR>) -> tensor<4x4xf64, #CSR> {
  %e = tensor.empty() : tensor<4x4xf64, #CSR>
  %r = linalg.matmul ins(%a, %b : tensor<4x4xf64, #CSR>, tensor<4x4xf64, #CSR>)
      outs(%e : tensor<4x4xf64, #CSR>) -> tensor<4x4xf64, #CSR>
  return %r : tensor<4x4xf64, #CSR>
}

// CHECK-LABEL: func.func @combine
// CHECK:       scf.for
// CHECK:       sparse_tensor.expand
// CHECK-COUNT-2: scf.for
// CHECK:       sparse_tensor.compress
