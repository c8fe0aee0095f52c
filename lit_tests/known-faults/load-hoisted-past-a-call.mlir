// The pass asks hasEffect whether a user of the loaded memref writes to it, and that says no for an operation that does
// not declare its effects. So a load leaves a loop that passes the same memref to a call.
//
// Pass: affine-loop-invariant-code-motion
// Symptom: wrong result
// Rule: SideEffectInterfaces.h, isMemoryEffectFree: an operation that does not declare its effects is not known to be
//   free of them. The pass's summary does not exclude calls.
// Debian: shows it
// Upstream: none known
//
// testbench case 1: mismatch: affine-loop-invariant-code-motion: needs affine.for, affine.load, affine.store, func.call
// testbench case 1: mismatch: affine-loop-invariant-code-motion: needs affine.for, affine.vector_load, affine.vector_store, func.call
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --affine-loop-invariant-code-motion | mlir-opt --lower-affine --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

func.func private @double(%cell: memref<1xi32>) {
  %x = affine.load %cell[0] : memref<1xi32>
  %twice = arith.addi %x, %x : i32
  affine.store %twice, %cell[0] : memref<1xi32>
  return
}

func.func @f(%cell: memref<1xi32>, %seen: memref<3xi32>) {
  affine.for %i = 0 to 3 {
    %x = affine.load %cell[0] : memref<1xi32>
    affine.store %x, %seen[%i] : memref<3xi32>
    func.call @double(%cell) : (memref<1xi32>) -> ()
  }
  return
}

memref.global "private" @cell : memref<1xi32> = dense<[1]>
memref.global "private" @seen : memref<3xi32> = dense<[0, 0, 0]>

func.func @main() {
  %cell = memref.get_global @cell : memref<1xi32>
  %seen = memref.get_global @seen : memref<3xi32>
  call @f(%cell, %seen) : (memref<1xi32>, memref<3xi32>) -> ()
  %shown = affine.vector_load %seen[0] : memref<3xi32>, vector<3xi32>
  vector.print %shown : vector<3xi32>
  return
}

// CHECK:       {{^}}( 1, 2, 4 ){{$}}
