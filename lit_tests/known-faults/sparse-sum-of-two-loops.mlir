// A reduction over the difference of two sparse vectors, each on a loop of its own, crashes. Debian's unpatched LLVM
// 22.1.8 shows it too.
//
// testbench case 1: crash: sparsification: SIGSEGV (Segmentation fault) in TrivialIterator::derefImpl
//
// REQUIRES: asserts
// XFAIL: *
// RUN: mlir-opt %s '--pass-pipeline=builtin.module(sparsification)'

#map = affine_map<(d0, d1) -> (d1)>
#map1 = affine_map<(d0, d1) -> (d0)>
#sparse = #sparse_tensor.encoding<{ map = (d0) -> (d0 : compressed) }>
module {
  func.func @kernel(%arg0: tensor<1xf64, #sparse>, %arg1: tensor<1xf64>) -> tensor<1xf64> {
    %0 = linalg.generic {indexing_maps = [#map, #map1, #map1], iterator_types = ["parallel", "reduction"]} ins(%arg0, %arg0 : tensor<1xf64, #sparse>, tensor<1xf64, #sparse>) outs(%arg1 : tensor<1xf64>) attrs =  {sorted = true} {
    ^bb0(%in: f64, %in_0: f64, %out: f64):
      %1 = arith.subf %in, %in_0 : f64
      %2 = arith.addf %out, %1 : f64
      linalg.yield %2 : f64
    } -> tensor<1xf64>
    return %0 : tensor<1xf64>
  }
}
