// SpMV on an encoding whose levels are all dense: two counted loops, and no index arrays.
//
// RUN: mlir-opt %s --linalg-generalize-named-ops --sparse-reinterpret-map --sparsification | FileCheck %s
// RUN: testbench run %s -p sparse-runtime --entry matvec \
// RUN:   --arg '[[1, 0, 2, 0], [0, 0, 0, 0], [0, 3, 0, 4], [5, 0, 0, 6]]' --arg '[1, 10, 100, 1000]' --arg '[1, 1, 1, 1]' \
// RUN:   --expect '[202, 1, 4031, 6006]'

#Dense = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : dense) }>

func.func @matvec(%a: tensor<4x4xf64, #Dense>, %x: tensor<4xf64>, %y: tensor<4xf64>) -> tensor<4xf64> {
  %r = linalg.matvec ins(%a, %x : tensor<4x4xf64, #Dense>, tensor<4xf64>) outs(%y : tensor<4xf64>) -> tensor<4xf64>
  return %r : tensor<4xf64>
}

// CHECK-LABEL: func.func @matvec
// CHECK-NOT:   sparse_tensor.{{positions|coordinates}}
// CHECK-COUNT-2: scf.for %{{.*}} = %c0 to %c4
// CHECK-NOT:   scf.for
