// A sum over all entries never reads a coordinate.
//
// RUN: mlir-opt %s --linalg-generalize-named-ops --sparse-reinterpret-map --sparsification | FileCheck %s
// RUN: testbench run %s -p sparse-runtime --entry sum \
// RUN:   --arg '[[1, 0, 2, 0], [0, 0, 0, 0], [0, 3, 0, 4], [5, 0, 0, 6]]' --arg 0 \
// RUN:   --expect 21

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>

func.func @sum(%a: tensor<4x4xf64, #CSR>, %start: tensor<f64>) -> tensor<f64> {
  %r = linalg.reduce { arith.addf } ins(%a : tensor<4x4xf64, #CSR>) outs(%start : tensor<f64>) dimensions = [0, 1]
  return %r : tensor<f64>
}

// CHECK-LABEL: func.func @sum
// CHECK-NOT:   sparse_tensor.coordinates
// CHECK-COUNT-2: scf.for {{.*}} iter_args
// CHECK:       arith.addf
