// The guard of a tile compares the index with the upper bound as unsigned numbers, so it skips the trips whose index is
// negative.
//
// Pass: scf-parallel-loop-tiling
// Symptom: wrong result
// Rule: SCFOps.td, scf.parallel: the range includes the lower bound. Only the steps must be positive.
// Debian: shows it
// Upstream: https://github.com/llvm/llvm-project/issues/223233
//
// testbench case 1: mismatch: scf-parallel-loop-tiling: needs memref.store, no-min-max-bounds, scf.parallel, scf.reduce
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --scf-parallel-loop-tiling='parallel-loop-tile-sizes=3 no-min-max-bounds=true' \
// RUN:   | mlir-opt --lower-affine --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

func.func @f(%cells: memref<4xi32>, %start: index) {
  %one = arith.constant 1 : index
  %two = arith.constant 2 : index
  %nine = arith.constant 9 : i32
  scf.parallel (%i) = (%start) to (%two) step (%one) {
    %place = arith.subi %i, %start : index
    memref.store %nine, %cells[%place] : memref<4xi32>
  }
  return
}

memref.global "private" @cells : memref<4xi32> = dense<[1, 2, 3, 4]>

func.func @main() {
  %cells = memref.get_global @cells : memref<4xi32>
  %n = arith.constant -2 : index
  call @f(%cells, %n) : (memref<4xi32>, index) -> ()
  %shown = affine.vector_load %cells[0] : memref<4xi32>, vector<4xi32>
  vector.print %shown : vector<4xi32>
  return
}

// CHECK:       {{^}}( 9, 9, 9, 9 ){{$}}
