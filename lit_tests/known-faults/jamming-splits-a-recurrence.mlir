// Each copy of the body gets a carried value of its own, and only those of known reductions are combined afterwards.
// The pass goes on when a carried value is something else, so the result holds the work of the first copy alone.
//
// Pass: affine-loop-unroll-jam
// Symptom: wrong result
// Rule: AffineOps.td, affine.for: each trip gets the values that the one before it yields. LoopUtils.h,
//   loopUnrollJamByFactor, allows only iteration arguments that perform supported reductions, and the pass gives it any
//   loop.
// Debian: shows it
// Upstream: none known
//
// testbench case 1: mismatch: affine-loop-unroll-jam: needs affine.for, carried values
// testbench case 1: mismatch: affine-loop-unroll-jam: needs a step, affine.for, carried values, unroll-jam-factor
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --pass-pipeline='builtin.module(func.func(affine-loop-unroll-jam{unroll-jam-factor=2}))' \
// RUN:   | mlir-opt --lower-affine --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

func.func @f(%stock: index) -> index {
  // The pass looks only at a function's first operation.
  %rest = affine.for %i = 0 to 4 iter_args(%left = %stock) -> index {
    %three = arith.constant 3 : index
    %less = arith.subi %left, %three : index
    affine.yield %less : index
  }
  return %rest : index
}

func.func @main() {
  %x = arith.constant 20 : index
  %y = call @f(%x) : (index) -> index
  vector.print %y : index
  return
}

// CHECK:       {{^}}8{{$}}
