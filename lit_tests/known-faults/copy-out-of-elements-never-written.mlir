// A memref that is only written gets no copy into its fast buffer, but the whole box around the stores is copied back.
// What they skip, through a step, a condition or an empty loop, is overwritten from uninitialised memory.
//
// Pass: affine-data-copy-generate
// Symptom: wrong result
// Rule: AffineOps.td, affine.store: it writes the one element that its indices name. The pass's summary does not ask
//   that the stores fill a box.
// Debian: shows it
// Upstream: https://github.com/llvm/llvm-project/issues/54994, https://github.com/llvm/llvm-project/pull/196977
//
// testbench case 1: mismatch: affine-data-copy-generate: needs a step, affine.for, affine.store
// testbench case 1: mismatch: affine-data-copy-generate: needs affine.for, affine.store, an empty loop
// testbench case 1: mismatch: affine-data-copy-generate: needs a variable bound, affine.for, affine.store
// testbench case 1: mismatch: affine-data-copy-generate: needs a divided index, affine.store
// testbench case 1: mismatch: affine-data-copy-generate: needs a variable bound, affine.for, affine.store, an empty loop
// testbench case 1: mismatch: affine-data-copy-generate: needs affine.for, affine.if, affine.store, index arithmetic
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --affine-data-copy-generate=fast-mem-space=0 | mlir-opt --lower-affine --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

func.func @f(%cells: memref<5xi32>) {
  %nine = arith.constant 9 : i32
  affine.for %i = 0 to 5 step 2 {
    affine.store %nine, %cells[%i] : memref<5xi32>
  }
  return
}

memref.global "private" @cells : memref<5xi32> = dense<[11, 22, 33, 44, 55]>

func.func @main() {
  %cells = memref.get_global @cells : memref<5xi32>
  call @f(%cells) : (memref<5xi32>) -> ()
  %shown = affine.vector_load %cells[0] : memref<5xi32>, vector<5xi32>
  vector.print %shown : vector<5xi32>
  return
}

// CHECK:       {{^}}( 9, 22, 9, 44, 9 ){{$}}
