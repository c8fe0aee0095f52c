// The pass hoists an affine.store or an affine.load out of a loop that may have no trips, so it runs where it should
// not.
//
// Pass: affine-loop-invariant-code-motion
// Symptom: wrong result
// Rule: AffineOps.td, affine.for: the body runs only for the indices from the lower bound up to, but not including, the
//   upper one.
// Debian: shows it
// Upstream: https://github.com/llvm/llvm-project/issues/128273,
//   https://github.com/llvm/llvm-project/pull/189165 (confirmed)
//
// testbench case 1: mismatch: affine-loop-invariant-code-motion: needs affine.for, affine.store, an empty loop
// testbench case 1: mismatch: affine-loop-invariant-code-motion: needs affine.for, affine.load, an empty loop, an undefined result
// testbench case 1: mismatch: affine-loop-invariant-code-motion: needs a variable bound, affine.for, affine.store, an empty loop
// testbench case 1: mismatch: affine-loop-invariant-code-motion: needs a lower bound, affine.for, affine.store, an empty loop
// testbench case 1: mismatch: affine-loop-invariant-code-motion: needs a variable bound, affine.for, affine.load, an empty loop, an undefined result
// testbench case 1: mismatch: affine-loop-invariant-code-motion: needs a variable bound, affine.for, affine.store, an empty loop, an undefined result
// testbench case 1: mismatch: affine-loop-invariant-code-motion: needs a variable bound, affine.for, affine.vector_store, an empty loop
//
// XFAIL: *
// RUN: mlir-opt %s --affine-loop-invariant-code-motion | mlir-opt --lower-affine --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

func.func @main() {
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  %cell = memref.alloca() : memref<i32>
  affine.store %one, %cell[] : memref<i32>
  affine.for %i = 0 to 0 {
    affine.store %two, %cell[] : memref<i32>
  }
  %x = affine.load %cell[] : memref<i32>
  vector.print %x : i32
  return
}

// CHECK:       {{^}}1{{$}}
