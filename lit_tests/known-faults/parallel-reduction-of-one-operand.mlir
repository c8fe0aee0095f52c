// A parallelized reduction whose sum the sparsifier simplifies to one operand aborts.
//
// Pass: sparsification
// Symptom: compiler crash
// Rule: Developer Guide, "Assertions and crashes in passes": no IR that verifies may crash a pass.
// Debian: shows it
// Upstream: none known
//
// testbench case 1: crash: sparsification: redExp->getNumOperands() == 2 && redExp->getNumResults() == 1 in LoopEmitter.cpp
//
// REQUIRES: asserts
// XFAIL: *
// RUN: mlir-opt %s '--pass-pipeline=builtin.module(sparsification{parallelization-strategy=dense-outer-loop})'

#map = affine_map<(d0, d1, d2) -> (d0, d1)>
#map1 = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
#map2 = affine_map<(d0, d1, d2) -> ()>
#sparse = #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : dense) }>
module {
  func.func @kernel(%arg0: tensor<1x1xf64>, %arg1: tensor<1x1x1xf64>, %arg2: tensor<f64>, %arg3: tensor<1x1xf64, #sparse>, %arg4: f64) -> tensor<f64> {
    %0 = linalg.generic {indexing_maps = [#map, #map, #map1, #map2], iterator_types = ["reduction", "reduction", "reduction"]} ins(%arg3, %arg0, %arg1 : tensor<1x1xf64, #sparse>, tensor<1x1xf64>, tensor<1x1x1xf64>) outs(%arg2 : tensor<f64>) attrs =  {sorted = true} {
    ^bb0(%in: f64, %in_0: f64, %in_1: f64, %out: f64):
      %1 = arith.addf %out, %arg4 : f64
      linalg.yield %1 : f64
    } -> tensor<f64>
    return %0 : tensor<f64>
  }
}
