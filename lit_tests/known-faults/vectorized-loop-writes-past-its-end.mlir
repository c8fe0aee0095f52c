// The last vector of a loop is masked only for reductions. If the vector size does not divide the trip count, a store
// writes the elements between the loop's end and the vector's.
//
// Pass: affine-super-vectorize
// Symptom: wrong result
// Rule: AffineOps.td, affine.for: the body runs only for the indices from the lower bound up to, but not including, the
//   upper one.
// Debian: shows it
// Upstream: https://github.com/llvm/llvm-project/issues/218120
//
// testbench case 1: mismatch: affine-super-vectorize: needs affine.store, virtual-vector-size
// testbench case 1: mismatch: affine-super-vectorize: needs a variable bound, affine.store, virtual-vector-size
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --affine-super-vectorize=virtual-vector-size=4 | mlir-opt --lower-affine --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

func.func @f(%cells: memref<4xi32>) {
  %nine = arith.constant 9 : i32
  affine.for %i = 0 to 3 {
    affine.store %nine, %cells[%i] : memref<4xi32>
  }
  return
}

memref.global "private" @cells : memref<4xi32> = dense<[1, 2, 3, 4]>

func.func @main() {
  %cells = memref.get_global @cells : memref<4xi32>
  call @f(%cells) : (memref<4xi32>) -> ()
  %shown = affine.vector_load %cells[0] : memref<4xi32>, vector<4xi32>
  vector.print %shown : vector<4xi32>
  return
}

// CHECK:       {{^}}( 9, 9, 9, 4 ){{$}}
