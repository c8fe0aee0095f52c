// isTilingValid refuses a dependence only if its distances along a loop are all negative and not all the same. It lets
// through one exact negative distance, and a range that reaches from below zero to zero or above.
//
// Pass: affine-loop-tile
// Symptom: wrong result
// Rule: LoopAnalysis.h, isTilingValid: it fails when any dependence component is negative along any of the loops.
// Debian: shows it
// Upstream: https://github.com/llvm/llvm-project/issues/191147, https://github.com/llvm/llvm-project/pull/192858,
//   https://github.com/llvm/llvm-project/pull/196972
//
// testbench case 1: mismatch: affine-loop-tile: needs affine.for, affine.load, affine.store, index arithmetic, tile-size
// testbench case 1: mismatch: affine-loop-tile: needs a divided index, affine.for, affine.load, affine.store, arith.addi, index arithmetic, tile-size
// testbench case 1: mismatch: affine-loop-tile: needs a lower bound, affine.for, affine.load, affine.store, arith.addf, tile-size
// testbench case 1: mismatch: affine-loop-tile: needs affine.for, affine.load, affine.store, arith.addf, tile-size
// testbench case 1: mismatch: affine-loop-tile: needs a lower bound, affine.for, affine.load, affine.store, arith.addi, index arithmetic, tile-size
// testbench case 1: mismatch: affine-loop-tile: needs a divided index, affine.for, affine.load, affine.store, arith.addf, tile-size
// testbench case 1: mismatch: affine-loop-tile: needs affine.for, affine.load, affine.store, arith.addi, index arithmetic, tile-size
// testbench case 1: mismatch: affine-loop-tile: needs affine.for, affine.load, affine.store, arith.subf, tile-size
// testbench case 1: mismatch: affine-loop-tile: needs a lower bound, a step, affine.for, affine.load, affine.store, index arithmetic, tile-size
// testbench case 1: mismatch: affine-loop-tile: needs affine.for, affine.load, affine.store, arith.addf, index arithmetic, tile-size
// testbench case 1: mismatch: affine-loop-tile: needs a variable bound, affine.for, affine.store, tile-size
// testbench case 1: mismatch: affine-loop-tile: needs a lower bound, affine.for, affine.load, affine.store, arith.subf, tile-size
// testbench case 1: mismatch: affine-loop-tile: needs affine.for, affine.load, affine.store, arith.mulf, tile-size
// testbench case 1: mismatch: affine-loop-tile: needs a lower bound, affine.for, affine.load, affine.store, index arithmetic, tile-size
// testbench case 1: mismatch: affine-loop-tile: needs a divided index, affine.for, affine.load, affine.store, tile-size
// testbench case 1: mismatch: affine-loop-tile: needs a divided index, a step, affine.for, affine.load, affine.store, arith.addf, tile-size
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --affine-loop-tile=tile-size=2 | mlir-opt --lower-affine --sparsifier \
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
