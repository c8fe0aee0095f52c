// math.atan2 of two zeros folds to NaN. IEEE 754 gives a zero there, and so does the compiled code if the zeros are not
// constants.
//
// Pass: canonicalize
// Symptom: wrong result
// Rule: none. MathOps.td, math.atan2, gives the angle of the ray through a point, and the origin has none. It does not
//   refer to IEEE 754.
// Debian: shows it
// Upstream: none known
//
// testbench case 1: mismatch: canonicalize: needs math.atan2
// testbench case 1: mismatch: math-expand-ops: needs math.atan2
// testbench case 1: mismatch: linalg-fuse-elementwise-ops: needs math.atan2
// testbench case 1: mismatch: lower-vector-mask: needs math.atan2
//
// XFAIL: *
// RUN: mlir-opt %s --canonicalize | mlir-opt --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

func.func @main() {
  %zero = arith.constant 0.0 : f32
  %angle = math.atan2 %zero, %zero : f32
  vector.print %angle : f32
  return
}

// CHECK:       {{^}}0{{$}}
