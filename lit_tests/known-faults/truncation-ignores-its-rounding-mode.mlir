// convert-arith-to-llvm lowers an arith.truncf that has a rounding mode to LLVM's constrained intrinsic. The mode of
// that intrinsic only tells LLVM what the processor is set to, and nothing sets it, so the number is rounded to
// nearest. Here 1 + 2^-30 should go up to the next f32, which is 2^-23 above 1.
//
// Pass: convert-arith-to-llvm
// Symptom: wrong result
// Rule: ArithOps.td, arith.truncf: a number that does not fit is rounded in the mode that the operation names.
// Debian: shows it
// Upstream: none known
//
// XFAIL: *
// RUN: mlir-opt %s --convert-arith-to-llvm | mlir-opt --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

func.func @rounded_up(%x: f64) -> f32 {
  %narrow = arith.truncf %x upward : f64 to f32
  return %narrow : f32
}

func.func @main() {
  %x = arith.constant 0x3FF0000000400000 : f64
  %y = call @rounded_up(%x) : (f64) -> f32
  %bits = arith.bitcast %y : f32 to i32
  vector.print %bits : i32
  return
}

// CHECK:       {{^}}1065353217{{$}}
