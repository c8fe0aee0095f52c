// Blocks stored column by column go to the library as plain BSR, so each block of the product is transposed.
//
// Pass: sparse-gpu-codegen
// Symptom: wrong result
// Rule: SparseTensorAttrDefs.td, sparse_tensor.encoding: the order of the levels is the order of storage, inside a
//   block too.
// Debian: shows it
// Upstream: none known
//
// REQUIRES: gpu
// XFAIL: *
// RUN: testbench run %s -p gpu-libgen --entry sddmm \
// RUN:   --arg '[[1, 2], [3, 4]]' --arg '[[1, 2], [3, 4]]' --arg '[[1, 0], [1, 1]]' \
// RUN:   --expect '[[4, 4], [10, 8]]'

#BSR = #sparse_tensor.encoding<{ map = (i, j) -> (i floordiv 2 : dense, j floordiv 2 : compressed, j mod 2 : dense, i mod 2 : dense) }>

func.func @sddmm(%s: tensor<?x?xf64, #BSR>, %a: tensor<?x?xf64>, %b: tensor<?x?xf64>) -> tensor<?x?xf64, #BSR> {
  %r = linalg.generic {
      indexing_maps = [affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (k, j)>, affine_map<(i, j, k) -> (i, j)>],
      iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%a, %b : tensor<?x?xf64>, tensor<?x?xf64>) outs(%s : tensor<?x?xf64, #BSR>) {
  ^bb0(%left: f64, %right: f64, %sample: f64):
    %zero = arith.constant 0.0 : f64
    %term = sparse_tensor.unary %sample : f64 to f64
      present = {
      ^bb0(%stored: f64):
        %product = arith.mulf %left, %right : f64
        sparse_tensor.yield %product : f64
      }
      absent = {}
    %sum = sparse_tensor.reduce %sample, %term, %zero : f64 {
    ^bb0(%so_far: f64, %next: f64):
      %added = arith.addf %so_far, %next : f64
      sparse_tensor.yield %added : f64
    }
    linalg.yield %sum : f64
  } -> tensor<?x?xf64, #BSR>
  return %r : tensor<?x?xf64, #BSR>
}
