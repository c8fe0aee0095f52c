// The dependence graph knows of a memref.store inside a nest, but canFuseLoops gathers only the affine accesses. So the
// consumer reads an element before the producer's last memref.store to it.
//
// Pass: affine-loop-fusion
// Symptom: wrong result
// Rule: MemRefOps.td, memref.store: it writes the element, so a later load sees the value. The pass's description does
//   not ask that every access be affine.
// Debian: shows it
// Upstream: https://github.com/llvm/llvm-project/issues/211591, https://github.com/llvm/llvm-project/pull/213413
//
// testbench case 1: mismatch: affine-loop-fusion: needs affine.for, affine.load, affine.store, affine.vector_store, memref.store
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --affine-loop-fusion | mlir-opt --lower-affine --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

func.func @f(%cells: memref<3xi32>, %copy: memref<3xi32>) {
  %first = arith.constant 0 : index
  %one = arith.constant 1 : i32
  affine.for %i = 0 to 3 {
    affine.store %one, %cells[%i] : memref<3xi32>
    %latest = arith.index_cast %i : index to i32
    memref.store %latest, %cells[%first] : memref<3xi32>
  }
  affine.for %i = 0 to 3 {
    %x = affine.load %cells[%i] : memref<3xi32>
    affine.store %x, %copy[%i] : memref<3xi32>
  }
  return
}

memref.global "private" @cells : memref<3xi32> = dense<[0, 0, 0]>
memref.global "private" @copy : memref<3xi32> = dense<[0, 0, 0]>

func.func @main() {
  %cells = memref.get_global @cells : memref<3xi32>
  %copy = memref.get_global @copy : memref<3xi32>
  call @f(%cells, %copy) : (memref<3xi32>, memref<3xi32>) -> ()
  %shown = affine.vector_load %copy[0] : memref<3xi32>, vector<3xi32>
  vector.print %shown : vector<3xi32>
  return
}

// CHECK:       {{^}}( 2, 1, 1 ){{$}}
