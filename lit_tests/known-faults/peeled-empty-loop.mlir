// Peeling rounds the upper bound down to a whole step from the lower one. If the loop is empty, that lies below the
// upper bound, and the peeled trip runs.
//
// Pass: scf-for-loop-peeling
// Symptom: wrong result
// Rule: SCFOps.td, scf.for: a trip runs only if its index is at least the lower bound and less than the upper one.
//   Either bound may be negative.
// Debian: shows it
// Upstream: https://github.com/llvm/llvm-project/issues/223232,
//   https://github.com/llvm/llvm-project/pull/223257 (confirmed)
//
// testbench case 1: mismatch: scf-for-loop-peeling: needs an empty loop, scf.for
// testbench case 1: mismatch: scf-for-loop-peeling: needs an empty loop, memref.store, scf.for
// testbench case 1: mismatch: scf-for-loop-peeling: needs an empty loop, carried values, scf.for
// testbench case 1: mismatch: scf-for-loop-peeling: needs an empty loop, an undefined result, memref.store, scf.for
// testbench case 1: mismatch: scf-for-loop-peeling: needs an empty loop, scf.for, vector.transfer_write
// testbench case 1: mismatch: scf-for-loop-peeling: needs an empty loop, func.call, scf.for
// testbench case 1: mismatch: scf-for-loop-peeling: needs an empty loop, bufferization.dealloc, scf.for
//
// XFAIL: *
// RUN: mlir-opt %s --scf-for-loop-peeling | mlir-opt --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

func.func @f(%start: index, %end: index) -> index {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %two = arith.constant 2 : index
  %trips = scf.for %i = %start to %end step %two iter_args(%count = %zero) -> index {
    %next = arith.addi %count, %one : index
    scf.yield %next : index
  }
  return %trips : index
}

func.func @main() {
  %x0 = arith.constant 2 : index
  %x1 = arith.constant 1 : index
  %y = call @f(%x0, %x1) : (index, index) -> index
  vector.print %y : index
  return
}

// CHECK:       {{^}}0{{$}}
