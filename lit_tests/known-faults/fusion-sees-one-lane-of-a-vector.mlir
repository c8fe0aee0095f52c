// The analysis takes an affine.vector_load or affine.vector_store to touch only its first element. So the consumer
// reads the other lanes before the producer has written them, and a private buffer has no room for them.
//
// Pass: affine-loop-fusion
// Symptom: wrong result
// Rule: AffineOps.td, affine.vector_load: the shape of the vector is the shape of the slice that it reads.
// Debian: shows it
// Upstream: https://github.com/llvm/llvm-project/issues/115849, https://github.com/llvm/llvm-project/pull/167229
//
// testbench case 1: mismatch: affine-loop-fusion: needs affine.for, affine.vector_load, affine.vector_store, an undefined result
// testbench case 1: mismatch: affine-loop-fusion: needs a lower bound, affine.for, affine.load, affine.vector_store, an undefined result
// testbench case 1: mismatch: affine-loop-fusion: needs affine.for, affine.store, affine.vector_load, an undefined result
// testbench case 1: mismatch: affine-loop-tile: needs affine.for, affine.vector_store, index arithmetic, tile-size
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --affine-loop-fusion | mlir-opt --lower-affine --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

func.func @f(%cells: memref<5xi32>, %next: memref<4xi32>) {
  %nine = arith.constant 9 : i32
  affine.for %i = 0 to 4 {
    affine.store %nine, %cells[%i] : memref<5xi32>
  }
  affine.for %i = 0 to 4 {
    %pair = affine.vector_load %cells[%i] : memref<5xi32>, vector<2xi32>
    %x = vector.extract %pair[1] : i32 from vector<2xi32>
    affine.store %x, %next[%i] : memref<4xi32>
  }
  return
}

memref.global "private" @cells : memref<5xi32> = dense<[1, 2, 3, 4, 5]>
memref.global "private" @next : memref<4xi32> = dense<[0, 0, 0, 0]>

func.func @main() {
  %cells = memref.get_global @cells : memref<5xi32>
  %next = memref.get_global @next : memref<4xi32>
  call @f(%cells, %next) : (memref<5xi32>, memref<4xi32>) -> ()
  %shown = affine.vector_load %next[0] : memref<4xi32>, vector<4xi32>
  vector.print %shown : vector<4xi32>
  return
}

// CHECK:       {{^}}( 9, 9, 9, 5 ){{$}}
