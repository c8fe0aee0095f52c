// math.asinh becomes log(x + sqrt(x * x + 1)), whose sum cancels for a negative x. So -10000 gives minus infinity.
//
// Pass: math-expand-ops
// Symptom: wrong result
// Rule: none. Neither MathOps.td nor the description of math-expand-ops promises any accuracy.
// Debian: shows it
// Upstream: none known
//
// testbench case 1: mismatch: math-expand-ops: needs math.asinh
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --math-expand-ops | mlir-opt --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

func.func @f(%x: f32) -> f32 {
  %r = math.asinh %x : f32
  return %r : f32
}

func.func @main() {
  %x0 = arith.constant -10000.0 : f32
  %y = call @f(%x0) : (f32) -> f32
  vector.print %y : f32
  return
}

// CHECK:       {{^}}-9.90349{{$}}
