// The pass looks for writes only among the users of the loaded memref, so it misses one through a view, a select or a
// loop's argument. A FIXME in its source admits that.
//
// Pass: affine-loop-invariant-code-motion
// Symptom: wrong result
// Rule: MemRefOps.td, memref.subview: the result is a view of its source, so a later load from the source sees a write
//   to it. The pass's summary does not exclude views.
// Debian: shows it
// Upstream: none known
//
// testbench case 1: mismatch: affine-loop-invariant-code-motion: needs affine.for, affine.load, affine.store, memref.cast, memref.store
// testbench case 1: mismatch: affine-loop-invariant-code-motion: needs affine.for, affine.load, affine.store, arith.select, memref.store
// testbench case 1: mismatch: affine-loop-invariant-code-motion: needs affine.for, affine.load, affine.store, carried values, memref.store, scf.for
// testbench case 1: mismatch: affine-loop-invariant-code-motion: needs affine.for, affine.load, affine.store, carried values
// testbench case 1: mismatch: affine-loop-invariant-code-motion: needs affine.for, affine.load, affine.store, arith.addf, arith.select
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --affine-loop-invariant-code-motion | mlir-opt --lower-affine --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

func.func @f(%cells: memref<2xi32>, %seen: memref<3xi32>) {
  %view = memref.subview %cells[0] [1] [1] : memref<2xi32> to memref<1xi32, strided<[1]>>
  affine.for %i = 0 to 3 {
    %x = affine.load %cells[0] : memref<2xi32>
    affine.store %x, %seen[%i] : memref<3xi32>
    %twice = arith.addi %x, %x : i32
    affine.store %twice, %view[0] : memref<1xi32, strided<[1]>>
  }
  return
}

memref.global "private" @cells : memref<2xi32> = dense<[1, 0]>
memref.global "private" @seen : memref<3xi32> = dense<[0, 0, 0]>

func.func @main() {
  %cells = memref.get_global @cells : memref<2xi32>
  %seen = memref.get_global @seen : memref<3xi32>
  call @f(%cells, %seen) : (memref<2xi32>, memref<3xi32>) -> ()
  %shown = affine.vector_load %seen[0] : memref<3xi32>, vector<3xi32>
  vector.print %shown : vector<3xi32>
  return
}

// CHECK:       {{^}}( 1, 2, 4 ){{$}}
