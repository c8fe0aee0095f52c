// CSR to CSC changes the order of the entries, so it goes through a sorted COO.
//
// RUN: mlir-opt %s --empty-tensor-to-alloc-tensor --stage-sparse-ops | FileCheck %s
// RUN: testbench run %s -p sparse-codegen --entry to_columns \
// RUN:   --arg '[[1, 0, 2, 0], [0, 0, 0, 0], [0, 3, 0, 4], [5, 0, 0, 6]]' \
// RUN:   --expect '[[1, 0, 2, 0], [0, 0, 0, 0], [0, 3, 0, 4], [5, 0, 0, 6]]'

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
#CSC = #sparse_tensor.encoding<{ map = (i, j) -> (j : dense, i : compressed) }>

func.func @to_columns(%a: tensor<4x4xf64, #CSR>) -> tensor<4x4xf64, #CSC> {
  %r = sparse_tensor.convert %a : tensor<4x4xf64, #CSR> to tensor<4x4xf64, #CSC>
  return %r : tensor<4x4xf64, #CSC>
}

// CHECK-LABEL: func.func @to_columns
// CHECK:       %[[LOOSE:.*]] = sparse_tensor.convert
// CHECK:       %[[SORTED:.*]] = sparse_tensor.reorder_coo {{.*}} %[[LOOSE]]
// CHECK:       sparse_tensor.convert %[[SORTED]]
