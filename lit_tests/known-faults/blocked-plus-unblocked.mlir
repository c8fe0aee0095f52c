// A reduction over the sum of a blocked and an unblocked operand crashes. Debian's unpatched LLVM 22.1.8 shows it too.
//
// testbench case 1: crash: sparsification: SIGSEGV (Segmentation fault) in TrivialIterator::locateImpl
//
// REQUIRES: asserts
// XFAIL: *
// RUN: mlir-opt %s '--pass-pipeline=builtin.module(sparsifier)'

#map = affine_map<(d0, d1) -> (d0, d1)>
#map1 = affine_map<(d0, d1) -> (d0)>
#sparse = #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 floordiv 2 : dense, d1 floordiv 2 : compressed, d0 mod 2 : dense, d1 mod 2 : dense) }>
#sparse1 = #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>
module {
  func.func @kernel(%arg0: tensor<?x?xi64, #sparse>, %arg1: tensor<?x?xi64, #sparse1>, %arg2: tensor<?xi64>) -> tensor<?xi64> {
    %0 = linalg.generic {indexing_maps = [#map, #map, #map1], iterator_types = ["parallel", "reduction"]} ins(%arg0, %arg1 : tensor<?x?xi64, #sparse>, tensor<?x?xi64, #sparse1>) outs(%arg2 : tensor<?xi64>) {
    ^bb0(%in: i64, %in_0: i64, %out: i64):
      %1 = arith.addi %in, %in_0 : i64
      %2 = arith.addi %out, %1 : i64
      linalg.yield %2 : i64
    } -> tensor<?xi64>
    return %0 : tensor<?xi64>
  }
}
