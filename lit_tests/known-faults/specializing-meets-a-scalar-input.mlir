// The pattern that unfolds broadcasts and transpositions takes each operand of a linalg.generic for a ranked tensor,
// and an input may be a scalar.
//
// Pass: linalg-specialize-generic-ops
// Symptom: compiler crash
// Rule: Developer Guide, "Assertions and crashes in passes": no IR that verifies may crash a pass.
// Debian: shows it
// Upstream: https://github.com/llvm/llvm-project/issues/122094,
//   https://github.com/llvm/llvm-project/pull/208466 (confirmed)
//
// testbench case 1: crash: linalg-specialize-generic-ops: isa<To>(Val) && "cast<Ty>() argument of incompatible type!" in DecomposeProjectedPermutation::matchAndRewrite
//
// REQUIRES: asserts
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --linalg-specialize-generic-ops

#each = affine_map<(i) -> (i)>
#once = affine_map<(i) -> ()>

func.func @f(%prices: tensor<4xf32>, %rate: f32) -> tensor<4xf32> {
  %scaled = linalg.generic {indexing_maps = [#each, #once, #each], iterator_types = ["parallel"]}
      ins(%prices, %rate : tensor<4xf32>, f32) outs(%prices : tensor<4xf32>) {
  ^bb0(%price: f32, %factor: f32, %old: f32):
    %product = arith.mulf %price, %factor : f32
    linalg.yield %product : f32
  } -> tensor<4xf32>
  return %scaled : tensor<4xf32>
}
