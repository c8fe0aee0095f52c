// Copying a blocked vector into a compressed one aborts without the runtime library.
//
// Pass: sparse-tensor-codegen
// Symptom: compiler crash
// Rule: Developer Guide, "Assertions and crashes in passes": no IR that verifies may crash a pass.
// Debian: shows it
// Upstream: none known
//
// testbench case 1: crash: sparse-tensor-codegen: cooStart < rType.getLvlRank() in SparseReorderCOOConverter::matchAndRewrite
//
// REQUIRES: asserts
// XFAIL: *
// RUN: mlir-opt %s '--pass-pipeline=builtin.module(sparsifier{enable-runtime-library=false})'

#map = affine_map<(d0) -> (d0)>
#sparse = #sparse_tensor.encoding<{ map = (d0) -> (d0 floordiv 2 : dense, d0 mod 2 : dense) }>
#sparse1 = #sparse_tensor.encoding<{ map = (d0) -> (d0 : compressed) }>
module {
  func.func @kernel(%arg0: tensor<2xf64, #sparse>, %arg1: tensor<2xf64, #sparse1>) -> tensor<2xf64, #sparse1> {
    %0 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel"]} ins(%arg0 : tensor<2xf64, #sparse>) outs(%arg1 : tensor<2xf64, #sparse1>) {
    ^bb0(%in: f64, %out: f64):
      linalg.yield %in : f64
    } -> tensor<2xf64, #sparse1>
    return %0 : tensor<2xf64, #sparse1>
  }
}
