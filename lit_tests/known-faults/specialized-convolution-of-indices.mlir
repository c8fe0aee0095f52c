// A linalg.generic that convolves tensors of `index` becomes a named convolution, whose body can be built only for
// integers, floats and complex numbers.
//
// Pass: linalg-specialize-generic-ops
// Symptom: compiler crash
// Rule: Developer Guide, "Assertions and crashes in passes": no IR that verifies may crash a pass.
// Debian: shows it
// Upstream: none known
//
// testbench case 1: crash: linalg-specialize-generic-ops: SIGABRT (Aborted): unsupported non numeric type in LinalgOps.cpp
//
// REQUIRES: asserts
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --linalg-specialize-generic-ops

#window = affine_map<(i, k) -> (i + k)>
#tap = affine_map<(i, k) -> (k)>
#place = affine_map<(i, k) -> (i)>

func.func @f(%signal: tensor<5xindex>, %taps: tensor<2xindex>, %start: tensor<4xindex>) -> tensor<4xindex> {
  %filtered = linalg.generic {indexing_maps = [#window, #tap, #place], iterator_types = ["parallel", "reduction"]}
      ins(%signal, %taps : tensor<5xindex>, tensor<2xindex>) outs(%start : tensor<4xindex>) {
  ^bb0(%sample: index, %weight: index, %sum: index):
    %term = arith.muli %sample, %weight : index
    %more = arith.addi %sum, %term : index
    linalg.yield %more : index
  } -> tensor<4xindex>
  return %filtered : tensor<4xindex>
}
