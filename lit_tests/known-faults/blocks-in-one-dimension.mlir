// An encoding that blocks only one of its dimensions crashes the demapping of a kernel. Debian's unpatched LLVM 22.1.8
// shows it too.
//
// testbench case 1: crash: sparse-reinterpret-map: SIGSEGV (Segmentation fault) in willBeValidAffineMap
//
// REQUIRES: asserts
// XFAIL: *
// RUN: mlir-opt %s '--pass-pipeline=builtin.module(sparse-reinterpret-map)'

#map = affine_map<(d0, d1) -> (d0, d1)>
#map1 = affine_map<(d0, d1) -> (d0)>
#sparse = #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 floordiv 2 : dense, d1 : dense, d0 mod 2 : dense) }>
module {
  func.func @kernel(%arg0: tensor<?x?xf64, #sparse>, %arg1: tensor<?xf64>, %arg2: f64) -> tensor<?xf64> {
    %0 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "reduction"]} ins(%arg0 : tensor<?x?xf64, #sparse>) outs(%arg1 : tensor<?xf64>) {
    ^bb0(%in: f64, %out: f64):
      linalg.yield %arg2 : f64
    } -> tensor<?xf64>
    return %0 : tensor<?xf64>
  }
}
