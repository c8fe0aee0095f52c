// Unroll-and-jam checks no dependence between memory accesses. Here the second round reads each element before the
// first round has written it.
//
// Pass: affine-loop-unroll-jam
// Symptom: wrong result
// Rule: left to the caller. No document says so, but none promises a check, and upstream's discussions of
//   unroll-and-jam take its legality to be the user's concern.
// Debian: shows it
// Upstream: https://github.com/llvm/llvm-project/pull/196554
//
// testbench case 1: mismatch: affine-loop-unroll-jam: needs a divided index, affine.for, affine.load, affine.store, arith.addi
// testbench case 1: mismatch: affine-loop-unroll-jam: needs a divided index, affine.for, affine.load, affine.store, arith.muli
// testbench case 1: mismatch: affine-loop-unroll-jam: needs affine.for, affine.load, affine.store, arith.addi
// testbench case 1: mismatch: affine-loop-unroll-jam: needs a divided index, a variable bound, affine.for, affine.load, affine.store
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --pass-pipeline='builtin.module(func.func(affine-loop-unroll-jam{unroll-jam-factor=2}))' \
// RUN:   | mlir-opt --lower-affine --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

func.func @f(%cells: memref<5xi32>) {
  affine.for %round = 0 to 2 {
    affine.for %i = 0 to 4 {
      %x = affine.load %cells[%i + 1] : memref<5xi32>
      affine.store %x, %cells[%i] : memref<5xi32>
    }
  }
  return
}

memref.global "private" @cells : memref<5xi32> = dense<[1, 2, 3, 4, 5]>

func.func @main() {
  %cells = memref.get_global @cells : memref<5xi32>
  call @f(%cells) : (memref<5xi32>) -> ()
  %shown = affine.vector_load %cells[0] : memref<5xi32>, vector<5xi32>
  vector.print %shown : vector<5xi32>
  return
}

// CHECK:       {{^}}( 3, 4, 5, 5, 5 ){{$}}
