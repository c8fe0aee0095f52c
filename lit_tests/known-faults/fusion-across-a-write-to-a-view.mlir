// Fusion moves a loop that fills a buffer past a copy into a subview of it, since it takes the subview for another
// buffer. The fill then overwrites the copy.
//
// Pass: affine-loop-fusion
// Symptom: wrong result
// Rule: MemRefOps.td, memref.subview: the result is a view of its source, so a later load from the source sees a write
//   to it. The pass's description does not exclude views.
// Debian: shows it
// Upstream: https://github.com/llvm/llvm-project/issues/218696, https://github.com/llvm/llvm-project/pull/213413
//
// testbench case 1: mismatch: affine-loop-fusion: needs bufferize-function-boundaries, linalg.add, tensor.pad
// testbench case 1: mismatch: affine-loop-fusion: needs affine.for, affine.load, affine.store, arith.select, memref.store
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --affine-loop-fusion | mlir-opt --lower-affine --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

func.func @f(%part: memref<1xi32>, %whole: memref<2xi32>, %copy: memref<2xi32>) {
  %one = arith.constant 1 : i32
  affine.for %i = 0 to 2 {
    affine.store %one, %whole[%i] : memref<2xi32>
  }
  %view = memref.subview %whole[0] [1] [1] : memref<2xi32> to memref<1xi32, strided<[1]>>
  memref.copy %part, %view : memref<1xi32> to memref<1xi32, strided<[1]>>
  affine.for %i = 0 to 2 {
    %x = affine.load %whole[%i] : memref<2xi32>
    affine.store %x, %copy[%i] : memref<2xi32>
  }
  return
}

func.func @main() {
  %nine = arith.constant 9 : i32
  %part = memref.alloca() : memref<1xi32>
  %whole = memref.alloca() : memref<2xi32>
  %copy = memref.alloca() : memref<2xi32>
  affine.store %nine, %part[0] : memref<1xi32>
  call @f(%part, %whole, %copy) : (memref<1xi32>, memref<2xi32>, memref<2xi32>) -> ()
  %first = affine.load %copy[0] : memref<2xi32>
  vector.print %first : i32
  return
}

// CHECK:       {{^}}9{{$}}
