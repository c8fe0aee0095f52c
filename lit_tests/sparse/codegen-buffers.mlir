// Without the runtime library a matrix is three buffers and their sizes, and nothing is called.
//
// RUN: mlir-opt %s --sparsifier=enable-runtime-library=false | FileCheck %s

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>

func.func @matvec(%a: tensor<4x4xf64, #CSR>, %x: tensor<4xf64>, %y: tensor<4xf64>) -> tensor<4xf64> {
  %r = linalg.matvec ins(%a, %x : tensor<4x4xf64, #CSR>, tensor<4xf64>) outs(%y : tensor<4xf64>) -> tensor<4xf64>
  return %r : tensor<4xf64>
}

// CHECK-LABEL: llvm.func @matvec(
// CHECK-SAME:  %arg15: !llvm.struct<(array<2 x i64>, array<3 x i64>)>
// CHECK-NOT:   llvm.call
