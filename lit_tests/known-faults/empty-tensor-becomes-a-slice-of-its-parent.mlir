// A tensor.empty inside an scf.if is replaced by a slice of that scf.if's own result. The pass asks whether the
// operation that defines the destination dominates the place of the slice, and an operation dominates its own regions.
//
// Pass: eliminate-empty-tensors
// Symptom: invalid IR
// Rule: Developer Guide, "IR should be valid before and after each pass": what a pass leaves must verify.
// Debian: shows it
// Upstream: none known
//
// testbench case 1: rejected: eliminate-empty-tensors: operand #N does not dominate this use
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --eliminate-empty-tensors

func.func @f(%resets: i1, %x: i32, %old_part: tensor<2xi32>, %whole: tensor<4xi32>) -> tensor<4xi32> {
  %part, %target = scf.if %resets -> (tensor<2xi32>, tensor<4xi32>) {
    %blank = tensor.empty() : tensor<2xi32>
    %new_part = linalg.fill ins(%x : i32) outs(%blank : tensor<2xi32>) -> tensor<2xi32>
    scf.yield %new_part, %whole : tensor<2xi32>, tensor<4xi32>
  } else {
    scf.yield %old_part, %whole : tensor<2xi32>, tensor<4xi32>
  }
  %joined = tensor.insert_slice %part into %target[1] [2] [1] : tensor<2xi32> into tensor<4xi32>
  return %joined : tensor<4xi32>
}
