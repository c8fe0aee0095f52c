// The loop's step is multiplied by the vector size, but its accesses become transfers of neighbouring elements, and not
// of elements that are a step apart.
//
// Pass: affine-super-vectorize
// Symptom: wrong result
// Rule: AffineOps.td, affine.for: its index goes from the lower bound to the upper one by the step.
// Debian: shows it
// Upstream: https://github.com/llvm/llvm-project/issues/225247
//
// testbench case 1: mismatch: affine-super-vectorize: needs a step, affine.store, virtual-vector-size
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --affine-super-vectorize=virtual-vector-size=4 | mlir-opt --lower-affine --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

func.func @f(%cells: memref<8xi32>) {
  %nine = arith.constant 9 : i32
  affine.for %i = 0 to 8 step 2 {
    affine.store %nine, %cells[%i] : memref<8xi32>
  }
  return
}

memref.global "private" @cells : memref<8xi32> = dense<[1, 2, 3, 4, 5, 6, 7, 8]>

func.func @main() {
  %cells = memref.get_global @cells : memref<8xi32>
  call @f(%cells) : (memref<8xi32>) -> ()
  %shown = affine.vector_load %cells[0] : memref<8xi32>, vector<8xi32>
  vector.print %shown : vector<8xi32>
  return
}

// CHECK:       {{^}}( 9, 2, 9, 4, 9, 6, 9, 8 ){{$}}
