// Coalescing multiplies the loops' trip counts without taking a negative one for zero. Two loops that never run become
// one that does.
//
// Pass: affine-loop-coalescing
// Symptom: wrong result
// Rule: SCFOps.td, scf.for: a trip runs only if its index is at least the lower bound and less than the upper one.
//   Either bound may be negative.
// Debian: shows it
// Upstream: https://github.com/llvm/llvm-project/issues/223231
//
// testbench case 1: mismatch: affine-loop-coalescing: needs an empty loop, scf.for
// testbench case 1: mismatch: affine-loop-coalescing: needs an empty loop, an undefined result, scf.for
// testbench case 1: mismatch: affine-loop-coalescing: needs an undefined result, scf.for
// testbench case 1: mismatch: affine-loop-coalescing: needs an empty loop, carried values, scf.for
//
// XFAIL: *
// RUN: mlir-opt %s --affine-loop-coalescing | mlir-opt --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

func.func @f(%end: index) -> index {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %trips = scf.for %i = %zero to %end step %one iter_args(%outer = %zero) -> index {
    %after = scf.for %j = %zero to %end step %one iter_args(%inner = %outer) -> index {
      %next = arith.addi %inner, %one : index
      scf.yield %next : index
    }
    scf.yield %after : index
  }
  return %trips : index
}

func.func @main() {
  %x0 = arith.constant -2 : index
  %y = call @f(%x0) : (index) -> index
  vector.print %y : index
  return
}

// CHECK:       {{^}}0{{$}}
