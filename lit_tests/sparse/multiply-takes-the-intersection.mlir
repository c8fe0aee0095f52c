// A product merges two rows and stops when either ends.
//
// RUN: mlir-opt %s --linalg-generalize-named-ops --sparse-reinterpret-map --sparsification | FileCheck %s
// RUN: testbench run %s -p sparse-runtime --entry combine \
// RUN:   --arg '[[1, 0, 2, 0], [0, 0, 0, 0], [0, 3, 0, 4], [5, 0, 0, 6]]' --arg '[[0, 1, 1, 0], [2, 0, 0, 0], [0, 0, 0, 3], [1, 0, 0, 0]]' \
// RUN:   --expect '[[0, 0, 2, 0], [0, 0, 0, 0], [0, 0, 0, 12], [5, 0, 0, 0]]'

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>

func.func @combine(%a: tensor<4x4xf64, #CSR>, %b: tensor<4x4xf64, #CSR>) -> tensor<4x4xf64, #CSR> {
  %e = tensor.empty() : tensor<4x4xf64, #CSR>
  %r = linalg.mul ins(%a, %b : tensor<4x4xf64, #CSR>, tensor<4x4xf64, #CSR>)
      outs(%e : tensor<4x4xf64, #CSR>) -> tensor<4x4xf64, #CSR>
  return %r : tensor<4x4xf64, #CSR>
}

// CHECK-LABEL: func.func @combine
// CHECK:       scf.while
// CHECK:       arith.mulf
// CHECK-NOT:   scf.for
// CHECK:       sparse_tensor.load {{.*}} hasInserts
