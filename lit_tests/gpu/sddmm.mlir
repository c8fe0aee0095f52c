// SDDMM in the unary and reduce form becomes one library call, which updates the sampled values in place.
//
// RUN: mlir-opt %s --linalg-generalize-named-ops --sparse-gpu-codegen=num-threads=0 | FileCheck %s
// RUN: %if gpu %{ testbench run %s -p gpu-libgen --entry sddmm \
// RUN:   --arg '[[10, 0], [20, 30]]' --arg '[[1, 2], [3, 4]]' --arg '[[1, 0], [1, 1]]' \
// RUN:   --expect '[[13, 0], [27, 34]]' %}

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>

func.func @sddmm(%s: tensor<?x?xf64, #CSR>, %a: tensor<?x?xf64>, %b: tensor<?x?xf64>) -> tensor<?x?xf64, #CSR> {
  %r = linalg.generic {
      indexing_maps = [affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (k, j)>, affine_map<(i, j, k) -> (i, j)>],
      iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%a, %b : tensor<?x?xf64>, tensor<?x?xf64>) outs(%s : tensor<?x?xf64, #CSR>) {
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
  } -> tensor<?x?xf64, #CSR>
  return %r : tensor<?x?xf64, #CSR>
}

// CHECK:       gpu.create_csr
// CHECK:       gpu.sddmm async
// CHECK:       sparse_tensor.load %arg0
// CHECK-NOT:   linalg
