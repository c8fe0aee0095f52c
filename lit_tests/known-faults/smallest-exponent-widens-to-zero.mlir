// f8E8M0FNU has no zero: its lowest bits stand for 2^-127. arith-expand widens it by shifting the bits into an
// exponent, which makes that number zero.
//
// Pass: arith-expand
// Symptom: wrong result
// Rule: BuiltinTypes.td, f8E8M0FNU: its numbers are the powers of two from 2^-127 to 2^127, and zero is not among them.
//   An f32 holds each exactly.
// Debian: shows it
// Upstream: none known
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --arith-expand=include-f8e8m0=true | mlir-opt --symbol-dce --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

func.func @report(%bits: i8) {
  %scale = arith.bitcast %bits : i8 to f8E8M0FNU
  %wide = arith.extf %scale : f8E8M0FNU to f32
  %shown = arith.bitcast %wide : f32 to i32
  vector.print %shown : i32
  return
}

func.func @main() {
  %lowest = arith.constant 0 : i8
  call @report(%lowest) : (i8) -> ()
  return
}

// CHECK: {{^}}4194304{{$}}
