// A sum merges two rows, then drains whichever is left.
//
// RUN: mlir-opt %s --linalg-generalize-named-ops --sparse-reinterpret-map --sparsification | FileCheck %s
// RUN: testbench run %s -p sparse-codegen --entry combine \
// RUN:   --arg '[[1, 0, 2, 0], [0, 0, 0, 0], [0, 3, 0, 4], [5, 0, 0, 6]]' --arg '[[0, 1, 1, 0], [2, 0, 0, 0], [0, 0, 0, 3], [1, 0, 0, 0]]' \
// RUN:   --expect '[[1, 1, 3, 0], [2, 0, 0, 0], [0, 3, 0, 7], [6, 0, 0, 6]]'

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>

func.func @combine(%a: tensor<4x4xf64, #CSR>, %b: tensor<4x4xf64, #CSR>) -> tensor<4x4xf64, #CSR> {
  %e = tensor.empty() : tensor<4x4xf64, #CSR>
  %r = linalg.add ins(%a, %b : tensor<4x4xf64, #CSR>, tensor<4x4xf64, #CSR>)
      outs(%e : tensor<4x4xf64, #CSR>) -> tensor<4x4xf64, #CSR>
  return %r : tensor<4x4xf64, #CSR>
}

// CHECK-LABEL: func.func @combine
// CHECK:       scf.while
// CHECK:       arith.addf
// CHECK-COUNT-2: scf.for
// CHECK:       sparse_tensor.load {{.*}} hasInserts
