// The library has no DCSR, so the kernel stays as it is.
//
// RUN: mlir-opt %s --linalg-generalize-named-ops --sparse-gpu-codegen=num-threads=0 | FileCheck %s

#DCSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : compressed, j : compressed) }>

func.func @matvec(%a: tensor<4x4xf64, #DCSR>, %x: tensor<4xf64>, %y: tensor<4xf64>) -> tensor<4xf64> {
  %r = linalg.matvec ins(%a, %x : tensor<4x4xf64, #DCSR>, tensor<4xf64>) outs(%y : tensor<4xf64>) -> tensor<4xf64>
  return %r : tensor<4xf64>
}

// CHECK-NOT:   gpu.
// CHECK:       linalg.generic
// CHECK-NOT:   gpu.
