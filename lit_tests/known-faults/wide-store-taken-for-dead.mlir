// findUnusedStore erases a store when a later one has the same memref and indices, without comparing their widths. So a
// vector is lost although only its first lane is overwritten.
//
// Pass: affine-scalrep
// Symptom: wrong result
// Rule: AffineOps.td, affine.vector_store: the shape of the vector is the shape of the slice that it writes.
// Debian: shows it
// Upstream: https://github.com/llvm/llvm-project/issues/113687, https://github.com/llvm/llvm-project/pull/189248
//   (confirmed)
//
// testbench case 1: mismatch: affine-scalrep: needs affine.vector_store
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --affine-scalrep | mlir-opt --lower-affine --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

func.func @f(%cells: memref<3xi32>) {
  %sevens = arith.constant dense<7> : vector<3xi32>
  %nine = arith.constant 9 : i32
  affine.vector_store %sevens, %cells[0] : memref<3xi32>, vector<3xi32>
  affine.store %nine, %cells[0] : memref<3xi32>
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

// CHECK:       {{^}}( 9, 7, 7 ){{$}}
