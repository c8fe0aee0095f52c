// arith.minimumf takes -0.0 for less than +0.0. arith-expand turns it into a comparison and a select, and the
// comparison finds the two zeros equal, so the second operand wins.
//
// Pass: arith-expand
// Symptom: wrong result
// Rule: ArithOps.td, arith.minimumf: -0.0 is less than +0.0.
// Debian: shows it
// Upstream: none known
//
// XFAIL: *
// RUN: mlir-opt %s --arith-expand | mlir-opt --symbol-dce --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

func.func @report(%a: f32, %b: f32) {
  %smaller = arith.minimumf %a, %b : f32
  %bits = arith.bitcast %smaller : f32 to i32
  vector.print %bits : i32
  return
}

func.func @main() {
  %negative = arith.constant -0.0 : f32
  %positive = arith.constant 0.0 : f32
  call @report(%negative, %positive) : (f32, f32) -> ()
  return
}

// CHECK: {{^}}-2147483648{{$}}
