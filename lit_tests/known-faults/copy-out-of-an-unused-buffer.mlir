// replaceAllMemRefUsesWith changes nothing if the memref has a use that is not an affine access, and generateCopy
// ignores that failure. The stores still go to the memref, and then the fast buffer is copied over them.
//
// Pass: affine-data-copy-generate
// Symptom: wrong result
// Rule: AffineOps.td, affine.store: it writes the element, so a later load sees the value. The pass's summary does not
//   ask that every access be affine.
// Debian: shows it
// Upstream: https://github.com/llvm/llvm-project/issues/217538
//
// testbench case 1: mismatch: affine-data-copy-generate: needs affine.for, affine.store, memref.store
// testbench case 1: mismatch: affine-data-copy-generate: needs affine.for, affine.store, func.call
// testbench case 1: mismatch: affine-data-copy-generate: needs affine.store, memref.store
// testbench case 1: mismatch: affine-data-copy-generate: needs affine.store, vector.transfer_read
// testbench case 1: mismatch: affine-data-copy-generate: needs affine.store, bufferization.dealloc
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --affine-data-copy-generate=fast-mem-space=0 | mlir-opt --lower-affine --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

func.func @f(%cells: memref<3xi32>) {
  affine.for %i = 0 to 3 {
    %x = affine.load %cells[%i] : memref<3xi32>
    %y = memref.load %cells[%i] : memref<3xi32>
    %sum = arith.addi %x, %y : i32
    affine.store %sum, %cells[%i] : memref<3xi32>
  }
  return
}

memref.global "private" @cells : memref<3xi32> = dense<[1, 2, 3]>

func.func @main() {
  %cells = memref.get_global @cells : memref<3xi32>
  call @f(%cells) : (memref<3xi32>) -> ()
  %shown = affine.vector_load %cells[0] : memref<3xi32>, vector<3xi32>
  vector.print %shown : vector<3xi32>
  return
}

// CHECK:       {{^}}( 2, 4, 6 ){{$}}
