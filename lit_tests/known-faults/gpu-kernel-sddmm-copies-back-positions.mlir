// A generated SDDMM kernel's result is never copied back: the positions buffer is copied in its place.
//
// REQUIRES: gpu
// XFAIL: *
// RUN: testbench run %s -p gpu-kernels --entry f \
// RUN:   --arg '[[1, 0, 2, 0], [0, 0, 0, 0], [0, 3, 0, 4], [5, 0, 0, 6]]' --arg '[[1, 0, 2, 0], [0, 0, 0, 0], [0, 3, 0, 4], [5, 0, 0, 6]]' --arg '[[0, 1, 1, 0], [2, 0, 0, 0], [0, 0, 0, 3], [1, 0, 0, 0]]' --arg '[[0, 0, 0, 0], [0, 0, 0, 0], [0, 0, 0, 0], [0, 0, 0, 0]]' \
// RUN:   --expect '[[0, 0, 2, 0], [0, 0, 0, 0], [0, 0, 0, 0], [30, 0, 0, 0]]'

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>

func.func @f(%s: tensor<4x4xf64, #CSR>, %a: tensor<4x4xf64>, %b: tensor<4x4xf64>, %out: tensor<4x4xf64>) -> tensor<4x4xf64> {
  %r = linalg.generic {
      indexing_maps = [affine_map<(i, j, k) -> (i, j)>, affine_map<(i, j, k) -> (i, k)>,
                       affine_map<(i, j, k) -> (k, j)>, affine_map<(i, j, k) -> (i, j)>],
      iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%s, %a, %b : tensor<4x4xf64, #CSR>, tensor<4x4xf64>, tensor<4x4xf64>) outs(%out : tensor<4x4xf64>) {
  ^bb0(%sample: f64, %left: f64, %right: f64, %so_far: f64):
    %product = arith.mulf %left, %right : f64
    %scaled = arith.mulf %sample, %product : f64
    %sum = arith.addf %so_far, %scaled : f64
    linalg.yield %sum : f64
  } -> tensor<4x4xf64>
  return %r : tensor<4x4xf64>
}
