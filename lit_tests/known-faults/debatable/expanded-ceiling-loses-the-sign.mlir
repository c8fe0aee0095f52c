// The expansion of math.ceil adds 0.0 to the truncated number, which turns -0.0 into 0.0.
//
// Pass: math-expand-ops
// Symptom: wrong result
// Rule: none. MathOps.td, math.ceil, does not give the sign of a zero result, and does not refer to IEEE 754, which
//   keeps it.
// Debian: shows it
// Upstream: https://github.com/llvm/llvm-project/issues/218111, https://github.com/llvm/llvm-project/pull/218242
//
// testbench case 1: mismatch: math-expand-ops: needs math.ceil
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --math-expand-ops | mlir-opt --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

func.func @f(%x: f32) -> f32 {
  %r = math.ceil %x : f32
  return %r : f32
}

func.func @main() {
  %x0 = arith.constant -0.75 : f32
  %y = call @f(%x0) : (f32) -> f32
  vector.print %y : f32
  return
}

// CHECK:       {{^}}-0{{$}}
