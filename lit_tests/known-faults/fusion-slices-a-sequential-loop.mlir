// Fusion cuts single trips out of a producer's loop though each needs the one before it. Here the loop carries a value,
// and every trip that is cut out starts from the initial one. Upstream's report has a loop that carries its value in
// memory.
//
// Pass: affine-loop-fusion
// Symptom: wrong result
// Rule: AffineOps.td, affine.for: each trip after the first gets the values that the one before it yielded.
// Debian: shows it
// Upstream: https://github.com/llvm/llvm-project/issues/212041
//
// testbench case 1: mismatch: affine-loop-fusion: needs affine.for, affine.load, affine.store, carried values, index arithmetic
// testbench case 1: mismatch: affine-loop-fusion: needs affine.for, affine.load, affine.store, arith.addf, carried values, index arithmetic
// testbench case 1: mismatch: affine-loop-fusion: needs affine.for, affine.load, affine.store, carried values, index arithmetic, memref.store
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --affine-loop-fusion | mlir-opt --lower-affine --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

func.func @f(%powers: memref<8xi32>, %copy: memref<8xi32>) {
  %one = arith.constant 1 : i32
  affine.for %row = 0 to 2 {
    %last = affine.for %i = 0 to 4 iter_args(%power = %one) -> i32 {
      affine.store %power, %powers[%row * 4 + %i] : memref<8xi32>
      %twice = arith.addi %power, %power : i32
      affine.yield %twice : i32
    }
  }
  affine.for %i = 0 to 8 {
    %x = affine.load %powers[%i] : memref<8xi32>
    affine.store %x, %copy[%i] : memref<8xi32>
  }
  return
}

memref.global "private" @powers : memref<8xi32> = dense<[0, 0, 0, 0, 0, 0, 0, 0]>
memref.global "private" @copy : memref<8xi32> = dense<[0, 0, 0, 0, 0, 0, 0, 0]>

func.func @main() {
  %powers = memref.get_global @powers : memref<8xi32>
  %copy = memref.get_global @copy : memref<8xi32>
  call @f(%powers, %copy) : (memref<8xi32>, memref<8xi32>) -> ()
  %shown = affine.vector_load %copy[0] : memref<8xi32>, vector<8xi32>
  vector.print %shown : vector<8xi32>
  return
}

// CHECK:       {{^}}( 1, 2, 4, 8, 1, 2, 4, 8 ){{$}}
