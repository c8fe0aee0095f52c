// SpGEMM through the library drops what the output already holds.
//
// Pass: sparse-gpu-codegen
// Symptom: wrong result
// Rule: DestinationStyleOpInterface.td: a result starts from the values of its `outs`, into which linalg.matmul
//   accumulates.
// Debian: shows it
// Upstream: none known
//
// REQUIRES: gpu
// XFAIL: *
// RUN: testbench run %s -p gpu-libgen --entry f \
// RUN:   --arg '[[1, 0, 2, 0], [0, 0, 0, 0], [0, 3, 0, 4], [5, 0, 0, 6]]' --arg '[[0, 1, 1, 0], [2, 0, 0, 0], [0, 0, 0, 3], [1, 0, 0, 0]]' --arg '[[1, 0, 2, 0], [0, 0, 0, 0], [0, 3, 0, 4], [5, 0, 0, 6]]' \
// RUN:   --expect '[[1, 1, 3, 6], [0, 0, 0, 0], [10, 3, 0, 4], [11, 5, 5, 6]]'

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed), posWidth = 32, crdWidth = 32 }>

func.func @f(%a: tensor<4x4xf64, #CSR>, %b: tensor<4x4xf64, #CSR>, %c: tensor<4x4xf64, #CSR>) -> tensor<4x4xf64, #CSR> {
  %r = linalg.matmul ins(%a, %b : tensor<4x4xf64, #CSR>, tensor<4x4xf64, #CSR>)
      outs(%c : tensor<4x4xf64, #CSR>) -> tensor<4x4xf64, #CSR>
  return %r : tensor<4x4xf64, #CSR>
}
