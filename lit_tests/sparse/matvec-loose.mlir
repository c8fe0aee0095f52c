// SpMV on loosely compressed rows: each row has its own pair of positions.
//
// RUN: mlir-opt %s --linalg-generalize-named-ops --sparse-reinterpret-map --sparsification | FileCheck %s
// RUN: testbench run %s -p sparse-codegen --entry matvec \
// RUN:   --arg '[[1, 0, 2, 0], [0, 0, 0, 0], [0, 3, 0, 4], [5, 0, 0, 6]]' --arg '[1, 10, 100, 1000]' --arg '[1, 1, 1, 1]' \
// RUN:   --expect '[202, 1, 4031, 6006]'

#Loose = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : loose_compressed) }>

func.func @matvec(%a: tensor<4x4xf64, #Loose>, %x: tensor<4xf64>, %y: tensor<4xf64>) -> tensor<4xf64> {
  %r = linalg.matvec ins(%a, %x : tensor<4x4xf64, #Loose>, tensor<4xf64>) outs(%y : tensor<4xf64>) -> tensor<4xf64>
  return %r : tensor<4xf64>
}

// CHECK-LABEL: func.func @matvec
// CHECK-DAG:   %[[POS:.*]] = sparse_tensor.positions {{.*}}level = 1
// CHECK:       scf.for %[[ROW:.*]] = %c0 to %c4
// CHECK:       %[[PAIR:.*]] = arith.muli %[[ROW]], %c2
// CHECK:       memref.load %[[POS]][%[[PAIR]]]
// CHECK:       scf.for
