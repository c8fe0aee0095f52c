// linalg.index with a 2:4 operand aborts. Debian's unpatched LLVM 22.1.8 shows it too.
//
// testbench case 1: crash: sparse-reinterpret-map: invertedMap && "expected a valid op" in mlir::linalg::LinalgOp::getStaticLoopRanges
//
// REQUIRES: asserts
// XFAIL: *
// RUN: mlir-opt %s '--pass-pipeline=builtin.module(sparse-reinterpret-map)'

#map = affine_map<(d0, d1) -> (d1)>
#map1 = affine_map<(d0, d1) -> (d0, d1)>
#sparse = #sparse_tensor.encoding<{ map = (d0) -> (d0 floordiv 4 : dense, d0 mod 4 : structured[2, 4]) }>
module {
  func.func @kernel(%arg0: tensor<4xf32>, %arg1: tensor<4x4xf32>, %arg2: tensor<4xf32, #sparse>, %arg3: f32) -> tensor<4x4xf32> {
    %0 = linalg.generic {indexing_maps = [#map, #map, #map1], iterator_types = ["parallel", "parallel"]} ins(%arg2, %arg0 : tensor<4xf32, #sparse>, tensor<4xf32>) outs(%arg1 : tensor<4x4xf32>) {
    ^bb0(%in: f32, %in_0: f32, %out: f32):
      %1 = linalg.index 1 : index
      %2 = arith.index_cast %1 : index to i64
      %3 = arith.sitofp %2 : i64 to f32
      %4 = arith.mulf %in_0, %3 : f32
      %5 = arith.addf %arg3, %4 : f32
      %6 = arith.addf %out, %5 : f32
      linalg.yield %6 : f32
    } -> tensor<4x4xf32>
    return %0 : tensor<4x4xf32>
  }
}
