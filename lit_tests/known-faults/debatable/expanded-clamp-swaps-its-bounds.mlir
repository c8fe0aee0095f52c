// The expansion of math.clampf takes the minimum with the lower bound and the maximum with the upper one, so every
// number becomes the upper bound.
//
// Pass: math-expand-ops
// Symptom: wrong result
// Rule: none in LLVM 22, whose MathOps.td defines math.clampf by the same swapped formula. Upstream has since corrected
//   the definition and the expansion together.
// Debian: shows it
// Upstream: https://github.com/llvm/llvm-project/pull/175012 (confirmed)
//
// testbench case 1: mismatch: math-expand-ops: needs math.clampf
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --math-expand-ops | mlir-opt --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

func.func @f(%x: f32) -> f32 {
  %low = arith.constant 0.0 : f32
  %high = arith.constant 6.0 : f32
  %clamped = math.clampf %x to [%low, %high] : f32
  return %clamped : f32
}

func.func @main() {
  %x = arith.constant 2.0 : f32
  %y = call @f(%x) : (f32) -> f32
  vector.print %y : f32
  return
}

// CHECK:       {{^}}2{{$}}
