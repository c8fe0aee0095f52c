// SpMV on a matrix that stores whole rows: a sparse outer loop and a counted inner one.
//
// RUN: mlir-opt %s --linalg-generalize-named-ops --sparse-reinterpret-map --sparsification | FileCheck %s
// RUN: testbench run %s -p sparse-codegen --entry matvec \
// RUN:   --arg '[[1, 0, 2, 0], [0, 0, 0, 0], [0, 3, 0, 4], [5, 0, 0, 6]]' --arg '[1, 10, 100, 1000]' --arg '[1, 1, 1, 1]' \
// RUN:   --expect '[202, 1, 4031, 6006]'

#Rows = #sparse_tensor.encoding<{ map = (i, j) -> (i : compressed, j : dense) }>

func.func @matvec(%a: tensor<4x4xf64, #Rows>, %x: tensor<4xf64>, %y: tensor<4xf64>) -> tensor<4xf64> {
  %r = linalg.matvec ins(%a, %x : tensor<4x4xf64, #Rows>, tensor<4xf64>) outs(%y : tensor<4xf64>) -> tensor<4xf64>
  return %r : tensor<4xf64>
}

// CHECK-LABEL: func.func @matvec
// CHECK-DAG:   %[[ROWS:.*]] = sparse_tensor.coordinates {{.*}}level = 0
// CHECK:       scf.for %[[STORED:.*]] = %{{[0-9]+}} to
// CHECK:       memref.load %[[ROWS]][%[[STORED]]]
// CHECK:       scf.for %{{.*}} = %c0 to %c4
