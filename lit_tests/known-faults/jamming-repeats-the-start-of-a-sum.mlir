// Every copy of a reduction starts from the loop's initial value, where all but one should start from the neutral
// element. So a sum that is split in two counts its initial value twice.
//
// Pass: affine-loop-unroll-jam
// Symptom: wrong result
// Rule: LoopUtils.h, loopUnrollJamByFactor: the loop may have iteration arguments that perform supported reductions. It
//   does not ask that they start from the neutral element.
// Debian: shows it
// Upstream: none known
//
// testbench case 1: mismatch: affine-loop-unroll-jam: needs a variable bound, affine.for, arith.addi, carried values
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --pass-pipeline='builtin.module(func.func(affine-loop-unroll-jam{unroll-jam-factor=2}))' \
// RUN:   | mlir-opt --lower-affine --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

func.func @f(%start: i32) -> i32 {
  // The pass looks only at a function's first operation.
  %total = affine.for %i = 0 to 4 iter_args(%sum = %start) -> i32 {
    %three = arith.constant 3 : i32
    %more = arith.addi %sum, %three : i32
    affine.yield %more : i32
  }
  return %total : i32
}

func.func @main() {
  %x = arith.constant 100 : i32
  %y = call @f(%x) : (i32) -> i32
  vector.print %y : i32
  return
}

// CHECK:       {{^}}112{{$}}
