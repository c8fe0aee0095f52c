// The guard of a tile multiplies the inner index by the loop's step, though that index already goes by the step. So
// trips that are in range fail the guard.
//
// Pass: scf-parallel-loop-tiling
// Symptom: wrong result
// Rule: SCFOps.td, scf.parallel: the body runs for each index of the half-open range, by the step.
// Debian: shows it
// Upstream: https://github.com/llvm/llvm-project/issues/203693, https://github.com/llvm/llvm-project/pull/203798
//
// testbench case 1: mismatch: scf-parallel-loop-tiling: needs memref.store, no-min-max-bounds, parallel-loop-tile-sizes, scf.parallel, scf.reduce
// testbench case 1: mismatch: scf-parallel-loop-tiling: needs a divided index, affine.apply, memref.store, no-min-max-bounds, parallel-loop-tile-sizes, scf.parallel, scf.reduce
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --scf-parallel-loop-tiling='parallel-loop-tile-sizes=3 no-min-max-bounds=true' \
// RUN:   | mlir-opt --lower-affine --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

func.func @f(%cells: memref<4xi32>, %end: index) {
  %zero = arith.constant 0 : index
  %two = arith.constant 2 : index
  %nine = arith.constant 9 : i32
  scf.parallel (%i) = (%zero) to (%end) step (%two) {
    memref.store %nine, %cells[%i] : memref<4xi32>
  }
  return
}

memref.global "private" @cells : memref<4xi32> = dense<[1, 2, 3, 4]>

func.func @main() {
  %cells = memref.get_global @cells : memref<4xi32>
  %n = arith.constant 4 : index
  call @f(%cells, %n) : (memref<4xi32>, index) -> ()
  %shown = affine.vector_load %cells[0] : memref<4xi32>, vector<4xi32>
  vector.print %shown : vector<4xi32>
  return
}

// CHECK:       {{^}}( 9, 2, 9, 4 ){{$}}
