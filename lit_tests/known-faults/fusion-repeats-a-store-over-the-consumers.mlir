// The bounds of a slice leave out which trips of the consumer depend on it, so it runs in all of them. A store of the
// producer then lands on an element that an earlier trip of the consumer has written. This happens whether or not the
// producer is kept.
//
// Pass: affine-loop-fusion
// Symptom: wrong result
// Rule: AffineOps.td, affine.store: an element holds what was last stored to it, and the first loop ends before the
//   second begins.
// Debian: shows it
// Upstream: https://github.com/llvm/llvm-project/issues/225248, https://github.com/llvm/llvm-project/pull/196604
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --affine-loop-fusion | mlir-opt --lower-affine --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

func.func @f(%cells: memref<6xi32>) {
  %seven = arith.constant 7 : i32
  affine.for %i = 0 to 2 {
    affine.store %seven, %cells[%i] : memref<6xi32>
  }
  affine.for %i = 0 to 2 {
    %x = affine.load %cells[5 - %i] : memref<6xi32>
    affine.store %x, %cells[%i + 1] : memref<6xi32>
  }
  return
}

memref.global "private" @cells : memref<6xi32> = dense<[1, 2, 3, 4, 5, 6]>

func.func @main() {
  %cells = memref.get_global @cells : memref<6xi32>
  call @f(%cells) : (memref<6xi32>) -> ()
  %shown = affine.vector_load %cells[0] : memref<6xi32>, vector<6xi32>
  vector.print %shown : vector<6xi32>
  return
}

// CHECK:       {{^}}( 7, 6, 5, 4, 5, 6 ){{$}}
