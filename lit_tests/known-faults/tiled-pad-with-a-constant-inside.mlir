// Tiling a tensor.pad uses its padding value outside it, even where that constant is defined in the pad's own body.
//
// Pass: transform-interpreter
// Symptom: compiler crash
// Rule: Developer Guide, "Assertions and crashes in passes": no IR that verifies may crash a pass. tile_using_for is
//   described for Linalg operations only, but promises a silenceable failure for any other.
// Debian: shows it
// Upstream: https://github.com/llvm/llvm-project/issues/203813
//
// testbench case 1: crash: transform-interpreter: mayBeGraphRegion(*op->getParentRegion()) && "expected that op has no uses" in PatternMatch.cpp
//
// XFAIL: *
// RUN: mlir-opt %s '--pass-pipeline=builtin.module(transform-interpreter)'

func.func @f(%t: tensor<?xi32>, %n: index) -> tensor<?xi32> {
  %padded = tensor.pad %t low[5] high[%n] {
  ^bb0(%i: index):
    %zero = arith.constant 0 : i32
    tensor.yield %zero : i32
  } : tensor<?xi32> to tensor<?xi32>
  return %padded : tensor<?xi32>
}

module @schedule attributes {transform.with_named_sequence, sym_visibility = "private"} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %pad = transform.structured.match ops{["tensor.pad"]} in %root : (!transform.any_op) -> !transform.any_op
    %tile, %loop = transform.structured.tile_using_for %pad tile_sizes [2]
      : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    transform.yield
  }
}
