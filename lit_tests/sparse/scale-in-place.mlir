// Scaling keeps the pattern, so it stores over the values and inserts nothing.
//
// RUN: mlir-opt %s --linalg-generalize-named-ops --sparse-reinterpret-map --sparsification | FileCheck %s
// RUN: testbench run %s -p sparse-codegen --entry scale \
// RUN:   --arg '[[1, 0, 2, 0], [0, 0, 0, 0], [0, 3, 0, 4], [5, 0, 0, 6]]' --arg 3 \
// RUN:   --expect '[[3, 0, 6, 0], [0, 0, 0, 0], [0, 9, 0, 12], [15, 0, 0, 18]]'

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>

func.func @scale(%a: tensor<4x4xf64, #CSR>, %k: f64) -> tensor<4x4xf64, #CSR> {
  %r = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
      outs(%a : tensor<4x4xf64, #CSR>) {
  ^bb0(%v: f64):
    %p = arith.mulf %v, %k : f64
    linalg.yield %p : f64
  } -> tensor<4x4xf64, #CSR>
  return %r : tensor<4x4xf64, #CSR>
}

// CHECK-LABEL: func.func @scale
// CHECK:       %[[VALUES:.*]] = sparse_tensor.values
// CHECK:       memref.store %{{.*}}, %[[VALUES]]
// CHECK-NOT:   {{insert|hasInserts}}
