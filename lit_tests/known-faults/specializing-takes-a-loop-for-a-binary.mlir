// A body of one operation with two operands is taken for a binary operation on the two inputs, if both are used. A loop
// may have other operands, and use an input only in its region.
//
// Pass: linalg-specialize-generic-ops
// Symptom: compiler crash
// Rule: Developer Guide, "Assertions and crashes in passes": no IR that verifies may crash a pass.
// Debian: does not show it, but the assertion is in upstream's source
// Upstream: none known
//
// testbench case 1: crash: linalg-specialize-generic-ops: op->getOpOperand(0).get() == body->getArgument(1) && op->getOpOperand(1).get() == body->getArgument(0) && "binary op uses just one block arg" in Specialize.cpp
//
// REQUIRES: asserts
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --linalg-specialize-generic-ops

#each = affine_map<(i) -> (i)>

func.func @f(%sums: tensor<4xf32>, %rates: tensor<4xf32>, %years: index) -> tensor<4xf32> {
  %grown = linalg.generic {indexing_maps = [#each, #each, #each], iterator_types = ["parallel"]}
      ins(%sums, %rates : tensor<4xf32>, tensor<4xf32>) outs(%sums : tensor<4xf32>) {
  ^bb0(%sum: f32, %rate: f32, %old: f32):
    %last = affine.for %year = 0 to %years iter_args(%held = %sum) -> f32 {
      %more = arith.mulf %held, %rate : f32
      affine.yield %more : f32
    }
    linalg.yield %last : f32
  } -> tensor<4xf32>
  return %grown : tensor<4xf32>
}
