// isMaximal uses the consumer's counters as the dimensions of the slice. A slice whose bounds are a window around such
// a counter then looks unbounded, and so seems to cover its whole loop. The loop is erased, and its other trips are
// lost.
//
// Pass: affine-loop-fusion
// Symptom: wrong result
// Rule: AffineOps.td, affine.for: the body runs once for each index from the lower bound up to the upper one. By
//   Affine/Analysis/Utils.h, isMaximal is true only if the slice encloses them all.
// Debian: shows it
// Upstream: https://github.com/llvm/llvm-project/issues/212028, https://github.com/llvm/llvm-project/pull/213513
//
// testbench case 1: mismatch: affine-loop-fusion: needs a lower bound, affine.for, affine.load, affine.store, index arithmetic
// testbench case 1: mismatch: affine-loop-fusion: needs a variable bound, affine.apply, affine.for, affine.load, affine.store, index arithmetic, maximal
// testbench case 1: mismatch: affine-loop-fusion: needs a variable bound, affine.for, maximal
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --affine-loop-fusion | mlir-opt --lower-affine --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

func.func @f(%cells: memref<8xi32>, %copy: memref<8xi32>, %rises: memref<4xi32>) {
  affine.for %i = 0 to 8 {
    %x = affine.load %cells[%i] : memref<8xi32>
    affine.store %x, %copy[%i] : memref<8xi32>
  }
  affine.for %i = 1 to 4 {
    %before = affine.load %cells[%i - 1] : memref<8xi32>
    %here = affine.load %cells[%i] : memref<8xi32>
    %rise = arith.subi %here, %before : i32
    affine.store %rise, %rises[%i] : memref<4xi32>
  }
  return
}

memref.global "private" @cells : memref<8xi32> = dense<[1, 2, 3, 4, 5, 6, 7, 8]>
memref.global "private" @copy : memref<8xi32> = dense<[0, 0, 0, 0, 0, 0, 0, 0]>
memref.global "private" @rises : memref<4xi32> = dense<[0, 0, 0, 0]>

func.func @main() {
  %cells = memref.get_global @cells : memref<8xi32>
  %copy = memref.get_global @copy : memref<8xi32>
  %rises = memref.get_global @rises : memref<4xi32>
  call @f(%cells, %copy, %rises) : (memref<8xi32>, memref<8xi32>, memref<4xi32>) -> ()
  %shown = affine.vector_load %copy[0] : memref<8xi32>, vector<8xi32>
  vector.print %shown : vector<8xi32>
  return
}

// CHECK:       {{^}}( 1, 2, 3, 4, 5, 6, 7, 8 ){{$}}
