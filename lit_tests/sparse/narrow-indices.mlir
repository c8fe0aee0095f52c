// Narrow indices are loaded at their own width, and extended without sign.
//
// RUN: mlir-opt %s --linalg-generalize-named-ops --sparse-reinterpret-map --sparsification | FileCheck %s
// RUN: testbench run %s -p sparse-codegen --entry matvec \
// RUN:   --arg '[[1, 0, 2, 0], [0, 0, 0, 0], [0, 3, 0, 4], [5, 0, 0, 6]]' --arg '[1, 10, 100, 1000]' --arg '[1, 1, 1, 1]' \
// RUN:   --expect '[202, 1, 4031, 6006]'

#Narrow = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed), posWidth = 16, crdWidth = 8 }>

func.func @matvec(%a: tensor<4x4xf64, #Narrow>, %x: tensor<4xf64>, %y: tensor<4xf64>) -> tensor<4xf64> {
  %r = linalg.matvec ins(%a, %x : tensor<4x4xf64, #Narrow>, tensor<4xf64>) outs(%y : tensor<4xf64>) -> tensor<4xf64>
  return %r : tensor<4xf64>
}

// CHECK-LABEL: func.func @matvec
// CHECK:       arith.extui %{{.*}} : i16
// CHECK:       scf.for
// CHECK:       arith.extui %{{.*}} : i8
// CHECK-NOT:   arith.extsi
