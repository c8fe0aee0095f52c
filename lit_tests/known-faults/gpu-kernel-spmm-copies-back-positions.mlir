// A generated kernel takes its first buffer for the output, and copies back only that. So the result of SpMM or SDDMM
// is lost, and the positions or an input come back in its place.
//
// Pass: sparse-gpu-codegen
// Symptom: wrong result
// Rule: LinalgStructuredOps.td, linalg.matmul: the result is the product of the inputs, accumulated into the output.
// Debian: shows it
// Upstream: https://github.com/llvm/llvm-project/pull/189221 (confirmed)
//
// REQUIRES: gpu
// XFAIL: *
// RUN: testbench run %s -p gpu-kernels --entry f \
// RUN:   --arg '[[1, 0, 2, 0], [0, 0, 0, 0], [0, 3, 0, 4], [5, 0, 0, 6]]' --arg '[[0, 1, 1, 0], [2, 0, 0, 0], [0, 0, 0, 3], [1, 0, 0, 0]]' --arg '[[0, 0, 0, 0], [0, 0, 0, 0], [0, 0, 0, 0], [0, 0, 0, 0]]' \
// RUN:   --expect '[[0, 1, 1, 6], [0, 0, 0, 0], [10, 0, 0, 0], [6, 5, 5, 0]]'

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>

func.func @f(%a: tensor<4x4xf64, #CSR>, %b: tensor<4x4xf64>, %c: tensor<4x4xf64>) -> tensor<4x4xf64> {
  %r = linalg.matmul ins(%a, %b : tensor<4x4xf64, #CSR>, tensor<4x4xf64>)
      outs(%c : tensor<4x4xf64>) -> tensor<4x4xf64>
  return %r : tensor<4x4xf64>
}
