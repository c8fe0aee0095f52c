// The condition of tosa.cond_if or tosa.while_loop may be any tensor of one element. tosa-to-scf extracts it with no
// index, which is valid only at rank zero.
//
// Pass: tosa-to-scf
// Symptom: invalid IR
// Rule: Developer Guide, "IR should be valid before and after each pass": what a pass leaves must verify.
// Debian: shows it
// Upstream: none known
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --tosa-to-scf

func.func @choose(%which: tensor<1xi1>, %a: tensor<f32>, %b: tensor<f32>) -> tensor<f32> {
  %chosen = "tosa.cond_if"(%which) ({
    tosa.yield %a : tensor<f32>
  }, {
    tosa.yield %b : tensor<f32>
  }) : (tensor<1xi1>) -> tensor<f32>
  return %chosen : tensor<f32>
}
