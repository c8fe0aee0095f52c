// Two blocked operands of different ranks abort the demapping, however many blocks they have.
//
// Pass: sparse-reinterpret-map
// Symptom: compiler crash
// Rule: Developer Guide, "Assertions and crashes in passes": no IR that verifies may crash a pass.
// Debian: shows it
// Upstream: none known
//
// testbench case 1: crash: sparse-reinterpret-map: map && "uninitialized map storage" in AffineMap.cpp
//
// REQUIRES: asserts
// XFAIL: *
// RUN: mlir-opt %s '--pass-pipeline=builtin.module(sparse-reinterpret-map)'

#map = affine_map<(d0, d1, d2) -> (d0, d1)>
#map1 = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
#map2 = affine_map<(d0, d1, d2) -> (d1)>
#sparse = #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 floordiv 2 : dense, d1 floordiv 2 : dense, d0 mod 2 : dense, d1 mod 2 : dense) }>
#sparse1 = #sparse_tensor.encoding<{ map = (d0, d1, d2) -> (d0 : dense, d1 : dense, d2 floordiv 2 : dense, d2 mod 2 : dense) }>
module {
  func.func @kernel(%arg0: tensor<2x4xi32, #sparse>, %arg1: tensor<2x4x2xi32, #sparse1>, %arg2: tensor<4xi32>, %arg3: i32) -> tensor<4xi32> {
    %0 = linalg.generic {indexing_maps = [#map, #map1, #map2], iterator_types = ["reduction", "parallel", "reduction"]} ins(%arg0, %arg1 : tensor<2x4xi32, #sparse>, tensor<2x4x2xi32, #sparse1>) outs(%arg2 : tensor<4xi32>) {
    ^bb0(%in: i32, %in_0: i32, %out: i32):
      linalg.yield %arg3 : i32
    } -> tensor<4xi32>
    return %0 : tensor<4xi32>
  }
}
