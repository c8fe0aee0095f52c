// The slice is computed from the producer's stores alone. So the consumer may overwrite an element that a later trip of
// the producer has still to load.
//
// Pass: affine-loop-fusion
// Symptom: wrong result
// Rule: AffineOps.td, affine.load: it reads what the element holds, and the first loop ends before the second begins.
//   The pass's description does not exclude a consumer that writes the producer's input.
// Debian: shows it
// Upstream: https://github.com/llvm/llvm-project/issues/212032
//
// testbench case 1: mismatch: affine-loop-fusion: needs affine.for, index arithmetic
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --affine-loop-fusion | mlir-opt --lower-affine --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

func.func @f(%row: memref<4xi32>, %saved: memref<4xi32>) {
  affine.for %i = 0 to 4 {
    %x = affine.load %row[%i] : memref<4xi32>
    affine.store %x, %saved[%i] : memref<4xi32>
  }
  affine.for %i = 0 to 4 {
    %x = affine.load %saved[%i] : memref<4xi32>
    affine.store %x, %row[3 - %i] : memref<4xi32>
  }
  return
}

memref.global "private" @row : memref<4xi32> = dense<[1, 2, 3, 4]>
memref.global "private" @saved : memref<4xi32> = dense<[0, 0, 0, 0]>

func.func @main() {
  %row = memref.get_global @row : memref<4xi32>
  %saved = memref.get_global @saved : memref<4xi32>
  call @f(%row, %saved) : (memref<4xi32>, memref<4xi32>) -> ()
  %shown = affine.vector_load %row[0] : memref<4xi32>, vector<4xi32>
  vector.print %shown : vector<4xi32>
  return
}

// CHECK:       {{^}}( 4, 3, 2, 1 ){{$}}
