// Only affine.load and affine.store decide what is copied, but affine.vector_load and affine.vector_store are
// redirected to the fast buffer too. They may fall outside it, and what they write may never be copied back.
//
// Pass: affine-data-copy-generate
// Symptom: wrong result
// Rule: AffineOps.td, affine.vector_store: it writes the vector into a slice of the memref.
// Debian: shows it
// Upstream: none known
//
// testbench case 1: mismatch: affine-data-copy-generate: needs affine.for, affine.load, affine.vector_load, an undefined result
// testbench case 1: mismatch: affine-data-copy-generate: needs affine.load, affine.vector_load, an undefined result, index arithmetic
// testbench case 1: mismatch: affine-data-copy-generate: needs a lower bound, affine.for, affine.store, affine.vector_load, an undefined result, index arithmetic
// testbench case 1: mismatch: affine-data-copy-generate: needs affine.store, affine.vector_store, an undefined result
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --affine-data-copy-generate=fast-mem-space=0 | mlir-opt --lower-affine --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

func.func @f(%cells: memref<3xi32>) {
  affine.for %i = 0 to 3 {
    %x = affine.load %cells[%i] : memref<3xi32>
    %twice = arith.addi %x, %x : i32
    %lane = vector.broadcast %twice : i32 to vector<1xi32>
    affine.vector_store %lane, %cells[%i] : memref<3xi32>, vector<1xi32>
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
