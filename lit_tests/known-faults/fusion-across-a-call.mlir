// An operation that does not declare its effects, such as a call, gets no edges in the dependence graph for its memref
// operands. So a loop that fills a buffer moves past a call that writes to it.
//
// Pass: affine-loop-fusion
// Symptom: wrong result
// Rule: SideEffectInterfaces.h, isMemoryEffectFree: an operation that does not declare its effects is not known to be
//   free of them. The pass's description does not exclude calls.
// Debian: shows it
// Upstream: https://github.com/llvm/llvm-project/pull/203231
//
// testbench case 1: mismatch: affine-loop-fusion: needs affine.for, affine.load, affine.store, func.call
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --affine-loop-fusion | mlir-opt --lower-affine --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

func.func private @mark(%cells: memref<3xi32>) {
  %nine = arith.constant 9 : i32
  affine.store %nine, %cells[1] : memref<3xi32>
  return
}

func.func @f(%cells: memref<3xi32>, %copy: memref<3xi32>) {
  %one = arith.constant 1 : i32
  affine.for %i = 0 to 3 {
    affine.store %one, %cells[%i] : memref<3xi32>
  }
  call @mark(%cells) : (memref<3xi32>) -> ()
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

// CHECK:       {{^}}( 1, 9, 1 ){{$}}
