// A dimension that is exactly one block long crashes the demapping. The same kernel compiles at twice the size. A 2:4
// level of four elements is such a dimension too.
//
// Pass: sparse-reinterpret-map
// Symptom: compiler crash
// Rule: Developer Guide, "Assertions and crashes in passes": no IR that verifies may crash a pass.
// Debian: shows it
// Upstream: none known
//
// testbench case 1: crash: sparse-reinterpret-map: SIGSEGV (Segmentation fault) in mlir::sparse_tensor::IterationGraphSorter::addConstraints
// testbench case 1: crash: sparse-reinterpret-map: invertedMap && "expected a valid op" in mlir::linalg::LinalgOp::getStaticLoopRanges
//
// REQUIRES: asserts
// XFAIL: *
// RUN: mlir-opt %s '--pass-pipeline=builtin.module(sparse-reinterpret-map)'

#map = affine_map<(d0, d1) -> (d1, d0)>
#map1 = affine_map<(d0, d1) -> ()>
#sparse = #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 floordiv 3 : dense, d1 floordiv 3 : dense, d0 mod 3 : dense, d1 mod 3 : dense) }>
module {
  func.func @kernel(%arg0: tensor<3x3xi64, #sparse>, %arg1: tensor<i64>, %arg2: i64) -> tensor<i64> {
    %0 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["reduction", "reduction"]} ins(%arg0 : tensor<3x3xi64, #sparse>) outs(%arg1 : tensor<i64>) {
    ^bb0(%in: i64, %out: i64):
      linalg.yield %arg2 : i64
    } -> tensor<i64>
    return %0 : tensor<i64>
  }
}
