// SpMV copies three arrays and two vectors up, calls the library, and copies one vector back.
//
// RUN: mlir-opt %s --linalg-generalize-named-ops --sparse-gpu-codegen=num-threads=0 | FileCheck %s
// RUN: %if gpu %{ testbench run %s -p gpu-libgen --entry matvec \
// RUN:   --arg '[[1, 0, 2, 0], [0, 0, 0, 0], [0, 3, 0, 4], [5, 0, 0, 6]]' --arg '[1, 10, 100, 1000]' --arg '[1, 1, 1, 1]' \
// RUN:   --expect '[202, 1, 4031, 6006]' %}

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>

func.func @matvec(%a: tensor<4x4xf64, #CSR>, %x: tensor<4xf64>, %y: tensor<4xf64>) -> tensor<4xf64> {
  %r = linalg.matvec ins(%a, %x : tensor<4x4xf64, #CSR>, tensor<4xf64>) outs(%y : tensor<4xf64>) -> tensor<4xf64>
  return %r : tensor<4xf64>
}

// CHECK-LABEL: func.func @matvec
// CHECK-COUNT-5: gpu.memcpy
// CHECK:       gpu.create_csr
// CHECK:       gpu.spmv async
// CHECK:       gpu.memcpy
// CHECK-NOT:   {{gpu.memcpy|linalg}}
