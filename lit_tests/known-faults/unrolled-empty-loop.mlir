// The loop for the trips that unrolling leaves over starts at the trip count rounded down, which for a negative count
// lies before the loop's own start. So an empty loop runs three times.
//
// Pass: affine-loop-unroll
// Symptom: wrong result
// Rule: AffineOps.td, affine.for: the body runs only for the indices from the lower bound up to, but not including, the
//   upper one.
// Debian: shows it
// Upstream: none known
//
// testbench case 1: mismatch: affine-loop-unroll: needs affine.for, an empty loop
// testbench case 1: mismatch: affine-loop-unroll: needs affine.for, an empty loop, arith.addi
// testbench case 1: mismatch: affine-loop-unroll: needs affine.for, an empty loop, memref.store
// testbench case 1: mismatch: affine-loop-unroll-jam: needs a step, a variable bound, affine.for, affine.store, an empty loop, unroll-jam-factor
// testbench case 1: mismatch: affine-loop-unroll-jam: needs a variable bound, affine.for, affine.load, an empty loop, an undefined result
// testbench case 1: mismatch: affine-loop-unroll-jam: needs a variable bound, affine.for, affine.store, an empty loop
// testbench case 1: mismatch: affine-loop-unroll-jam: needs a step, a variable bound, affine.for, affine.vector_store, an empty loop, unroll-jam-factor
//
// XFAIL: *
// RUN: mlir-opt %s --pass-pipeline='builtin.module(func.func(affine-loop-unroll))' | mlir-opt --lower-affine --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

func.func @f(%end: index) -> index {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %trips = affine.for %i = 0 to %end iter_args(%count = %zero) -> index {
    %next = arith.addi %count, %one : index
    affine.yield %next : index
  }
  return %trips : index
}

func.func @main() {
  %x0 = arith.constant -1 : index
  %y = call @f(%x0) : (index) -> index
  vector.print %y : index
  return
}

// CHECK:       {{^}}0{{$}}
