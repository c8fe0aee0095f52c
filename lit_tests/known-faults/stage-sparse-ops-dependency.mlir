// stage-sparse-ops creates bufferization operations without declaring that dialect, so it aborts when run alone.
//
// Pass: stage-sparse-ops
// Symptom: compiler crash
// Rule: Developer Guide, "Assertions and crashes in passes": no IR that verifies may crash a pass.
// Debian: shows it
// Upstream: none known
//
// XFAIL: *
// RUN: mlir-opt %s --stage-sparse-ops | FileCheck %s

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
#CSC = #sparse_tensor.encoding<{ map = (i, j) -> (j : dense, i : compressed) }>

func.func @to_columns(%a: tensor<4x4xf64, #CSR>) -> tensor<4x4xf64, #CSC> {
  %r = sparse_tensor.convert %a : tensor<4x4xf64, #CSR> to tensor<4x4xf64, #CSC>
  return %r : tensor<4x4xf64, #CSC>
}

// CHECK: sparse_tensor.reorder_coo
