// If the consumer needs only a part of the producer, fusion keeps the producer and also copies that part into the
// consumer. It does not ask whether the part may run twice, so an update in place is applied again.
//
// Pass: affine-loop-fusion
// Symptom: wrong result
// Rule: AffineOps.td, affine.for: the body runs once for each index from the lower bound up to the upper one. The
//   pass's description allows redundant computation, but no other result.
// Debian: shows it
// Upstream: https://github.com/llvm/llvm-project/issues/210490, https://github.com/llvm/llvm-project/pull/210533,
//   https://github.com/llvm/llvm-project/pull/189236
//
// testbench case 1: mismatch: affine-loop-fusion: needs affine.for, affine.load, affine.store, arith.addf
// testbench case 1: mismatch: affine-loop-fusion: needs affine.for, affine.load, affine.store, arith.subf
// testbench case 1: mismatch: affine-loop-fusion: needs affine.for, affine.load, affine.store, affine.vector_store, memref.load, memref.store
// testbench case 1: mismatch: affine-loop-fusion: needs affine.for, affine.load, affine.store, arith.addf, memref.load, memref.store
// testbench case 1: mismatch: affine-loop-fusion: needs affine.for, affine.load, affine.store, arith.mulf
// testbench case 1: mismatch: affine-loop-fusion: needs a divided index, affine.for, affine.load, affine.store
// testbench case 1: mismatch: affine-loop-fusion: needs a divided index, affine.for, affine.load, affine.store, arith.addf
// testbench case 1: mismatch: affine-loop-fusion: needs affine.for, affine.load, affine.store, affine.vector_store
// testbench case 1: mismatch: affine-loop-fusion: needs a step, affine.for, affine.load, affine.store, memref.store
// testbench case 1: mismatch: affine-loop-fusion: needs affine.for, affine.load, affine.store, arith.select
// testbench case 1: mismatch: affine-loop-fusion: needs affine.for, affine.load, affine.store, memref.load, memref.store
// testbench case 1: mismatch: affine-loop-fusion: needs affine.for, affine.load, affine.store, memref.store, scf.for
// testbench case 1: mismatch: affine-loop-fusion: needs affine.apply, affine.for, affine.load, affine.store, arith.subf, carried values, memref.load, memref.store, scf.for
// testbench case 1: mismatch: affine-loop-fusion: needs affine.for, affine.load, affine.store, arith.addf, index arithmetic
// testbench case 1: mismatch: affine-loop-fusion: needs affine.for, affine.load, affine.store, arith.mulf, index arithmetic
// testbench case 1: mismatch: affine-loop-fusion: needs affine.for, affine.load, affine.store, arith.subf, index arithmetic
// testbench case 1: mismatch: affine-loop-fusion: needs affine.for, affine.load, affine.store, affine.vector_store, memref.cast
// testbench case 1: mismatch: affine-loop-fusion: needs a divided index, affine.for
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --affine-loop-fusion | mlir-opt --lower-affine --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

func.func @f(%counts: memref<4xi32>, %front: memref<2xi32>) {
  %ten = arith.constant 10 : i32
  affine.for %i = 0 to 4 {
    %old = affine.load %counts[%i] : memref<4xi32>
    %new = arith.addi %old, %ten : i32
    affine.store %new, %counts[%i] : memref<4xi32>
  }
  affine.for %i = 0 to 2 {
    %x = affine.load %counts[%i] : memref<4xi32>
    affine.store %x, %front[%i] : memref<2xi32>
  }
  return
}

memref.global "private" @counts : memref<4xi32> = dense<[1, 2, 3, 4]>
memref.global "private" @front : memref<2xi32> = dense<[0, 0]>

func.func @main() {
  %counts = memref.get_global @counts : memref<4xi32>
  %front = memref.get_global @front : memref<2xi32>
  call @f(%counts, %front) : (memref<4xi32>, memref<2xi32>) -> ()
  %shown = affine.vector_load %front[0] : memref<2xi32>, vector<2xi32>
  vector.print %shown : vector<2xi32>
  return
}

// CHECK:       {{^}}( 11, 12 ){{$}}
