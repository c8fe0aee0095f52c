// affine::coalesceLoops multiplies the upper bounds without taking a negative one for zero, so two loops that never run
// become one that does. The code for scf.for is separate, and has the same fault: see coalesced-empty-loops.mlir.
//
// Pass: affine-loop-coalescing
// Symptom: wrong result
// Rule: AffineOps.td, affine.for: the body runs only for the indices from the lower bound up to, but not including, the
//   upper one.
// Debian: shows it
// Upstream: none known
//
// testbench case 1: mismatch: affine-loop-coalescing: needs a variable bound, affine.for, an empty loop
// testbench case 1: mismatch: affine-loop-coalescing: needs affine.for, an empty loop, an undefined result
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --affine-loop-coalescing | mlir-opt --lower-affine --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

func.func @f(%cells: memref<1xi32>, %end: index) {
  %one = arith.constant 1 : i32
  affine.for %i = 0 to %end {
    affine.for %j = 0 to %end {
      %count = affine.load %cells[0] : memref<1xi32>
      %next = arith.addi %count, %one : i32
      affine.store %next, %cells[0] : memref<1xi32>
    }
  }
  return
}

memref.global "private" @cells : memref<1xi32> = dense<[0]>

func.func @main() {
  %cells = memref.get_global @cells : memref<1xi32>
  %n = arith.constant -2 : index
  call @f(%cells, %n) : (memref<1xi32>, index) -> ()
  %shown = affine.vector_load %cells[0] : memref<1xi32>, vector<1xi32>
  vector.print %shown : vector<1xi32>
  return
}

// CHECK:       {{^}}( 0 ){{$}}
