// Selecting keeps the entries that pass a test, and inserts them under a condition.
//
// RUN: mlir-opt %s --linalg-generalize-named-ops --sparse-reinterpret-map --sparsification | FileCheck %s
// RUN: testbench run %s -p sparse-codegen --entry above \
// RUN:   --arg '[[1, 0, 2, 0], [0, 0, 0, 0], [0, 3, 0, 4], [5, 0, 0, 6]]' --arg 3 \
// RUN:   --expect '[[0, 0, 0, 0], [0, 0, 0, 0], [0, 0, 0, 4], [5, 0, 0, 6]]'

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>

func.func @above(%a: tensor<4x4xf64, #CSR>, %limit: f64) -> tensor<4x4xf64, #CSR> {
  %e = tensor.empty() : tensor<4x4xf64, #CSR>
  %r = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>],
      iterator_types = ["parallel", "parallel"]} ins(%a : tensor<4x4xf64, #CSR>) outs(%e : tensor<4x4xf64, #CSR>) {
  ^bb0(%v: f64, %unused: f64):
    %kept = sparse_tensor.select %v : f64 {
    ^bb0(%stored: f64):
      %is_above = arith.cmpf ogt, %stored, %limit : f64
      sparse_tensor.yield %is_above : i1
    }
    linalg.yield %kept : f64
  } -> tensor<4x4xf64, #CSR>
  return %r : tensor<4x4xf64, #CSR>
}

// CHECK-LABEL: func.func @above
// CHECK:       %[[KEEP:.*]] = arith.cmpf ogt
// CHECK:       scf.if %[[KEEP]]
// CHECK:       tensor.insert
