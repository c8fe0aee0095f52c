// mayHaveEffect asks the affine dependence analysis whether a store can reach a load, and that knows only of affine
// loops. In an scf.for or scf.while, a store after the load reaches it on the next trip, but the load is replaced by an
// equal one from before the loop.
//
// Pass: affine-scalrep
// Symptom: wrong result
// Rule: AffineOps.td, affine.load: it reads the element from the memref. The pass's description does not ask that every
//   loop be affine.
// Debian: shows it
// Upstream: none known
//
// testbench case 1: mismatch: affine-scalrep: needs affine.load, carried values
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --affine-scalrep | mlir-opt --lower-affine --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

func.func @f(%cells: memref<1xi32>, %trips: index) {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %first = affine.load %cells[0] : memref<1xi32>
  scf.for %i = %zero to %trips step %one {
    %x = affine.load %cells[0] : memref<1xi32>
    %more = arith.addi %x, %first : i32
    affine.store %more, %cells[0] : memref<1xi32>
  }
  return
}

memref.global "private" @cells : memref<1xi32> = dense<[5]>

func.func @main() {
  %cells = memref.get_global @cells : memref<1xi32>
  %n = arith.constant 3 : index
  call @f(%cells, %n) : (memref<1xi32>, index) -> ()
  %shown = affine.vector_load %cells[0] : memref<1xi32>, vector<1xi32>
  vector.print %shown : vector<1xi32>
  return
}

// CHECK:       {{^}}( 20 ){{$}}
