// A reduction that yields an argument of its block, the input or the output alike, crashes, because that value has no
// defining operation.
//
// Pass: sparsification
// Symptom: compiler crash
// Rule: Developer Guide, "Assertions and crashes in passes": no IR that verifies may crash a pass.
// Debian: shows it
// Upstream: none known
//
// testbench case 1: crash: sparsification: SIGSEGV (Segmentation fault) in GenericOpSparsifier::matchAndRewrite
//
// REQUIRES: asserts
// XFAIL: *
// RUN: mlir-opt %s '--pass-pipeline=builtin.module(sparsification)'

#map = affine_map<(d0, d1) -> (d0, d1)>
#map1 = affine_map<(d0, d1) -> (d0)>
#sparse = #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : dense) }>
module {
  func.func @kernel(%arg0: tensor<1xi32>, %arg1: tensor<1x1xi32, #sparse>) -> tensor<1xi32> {
    %0 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "reduction"]} ins(%arg1 : tensor<1x1xi32, #sparse>) outs(%arg0 : tensor<1xi32>) attrs =  {sorted = true} {
    ^bb0(%in: i32, %out: i32):
      linalg.yield %out : i32
    } -> tensor<1xi32>
    return %0 : tensor<1xi32>
  }
}
