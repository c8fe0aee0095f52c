// arith-expand truncates to f4E2M1FN by adding one whenever the dropped bits are at least a half. It never looks at the
// bit that stays, so a tie goes away from zero and not to the even neighbour: 1.25 gives 1.5, and 2.5 gives 3.
//
// Pass: arith-expand
// Symptom: wrong result
// Rule: none. ArithOps.td, arith.truncf, rounds in a default mode that it does not name, and either neighbour of a tie
//   is as near.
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
  %x = arith.constant dense<[1.25, 1.75, 2.5, -2.5]> : vector<4xf32>
  %y = call @quantize(%x) : (vector<4xf32>) -> vector<4xf32>
  vector.print %y : vector<4xf32>
  return
}

// CHECK:       {{^}}( 1, 2, 2, -2 ){{$}}
