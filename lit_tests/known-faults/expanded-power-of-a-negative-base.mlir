// math.powf and math.fpowi become exp(b * log(a)), which is NaN for a negative base and for 0 to the power of 0.
//
// Pass: math-expand-ops
// Symptom: wrong result
// Rule: MathOps.td, math.fpowi: the result is the base to an integer power, and no base is excluded. Upstream gave up
//   negative bases for math.powf on purpose, so this test uses math.fpowi.
// Debian: shows it
// Upstream: https://github.com/llvm/llvm-project/issues/132202, https://github.com/llvm/llvm-project/pull/193231
//
// testbench case 1: mismatch: math-expand-ops: needs math.powf
// testbench case 1: mismatch: math-expand-ops: needs math.fpowi
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --math-expand-ops | mlir-opt --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

func.func @f(%base: f32, %exponent: i32) -> f32 {
  %r = math.fpowi %base, %exponent : f32, i32
  return %r : f32
}

func.func @main() {
  %x0 = arith.constant -2.0 : f32
  %x1 = arith.constant 3 : i32
  %y = call @f(%x0, %x1) : (f32, i32) -> f32
  vector.print %y : f32
  return
}

// CHECK:       {{^}}-8{{$}}
