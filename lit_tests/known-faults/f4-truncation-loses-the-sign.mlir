// For a magnitude below 0.5, arith-expand's truncation to f4E2M1FN replaces all four bits with a constant, the sign
// among them. So -0.4 gives 0.5, and -0.1 gives a positive zero.
//
// Pass: arith-expand
// Symptom: wrong result
// Rule: ArithOps.td, arith.truncf: a number that does not fit is rounded. No rounding mode takes -0.4 to +0.5.
// Debian: shows it
// Upstream: none known
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --arith-expand=include-f4e2m1 | mlir-opt --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

func.func @quantize(%x: vector<4xf32>) -> vector<4xf32> {
  %narrow = arith.truncf %x : vector<4xf32> to vector<4xf4E2M1FN>
  %wide = arith.extf %narrow : vector<4xf4E2M1FN> to vector<4xf32>
  return %wide : vector<4xf32>
}

func.func @main() {
  %x = arith.constant dense<[0.4, -0.4, -0.1, -0.5]> : vector<4xf32>
  %y = call @quantize(%x) : (vector<4xf32>) -> vector<4xf32>
  vector.print %y : vector<4xf32>
  return
}

// CHECK:       {{^}}( 0.5, -0.5, -0, -0.5 ){{$}}
