// affine::coalesceLoops takes loops with carried values, and does not rewire them. The outer loop's yield runs once for
// each inner trip and keeps the old index. If it uses the inner loop's result, the pass crashes.
//
// Pass: affine-loop-coalescing
// Symptom: wrong result
// Rule: AffineOps.td, affine.for: its results are the values that its last trip yields.
// Debian: shows it
// Upstream: https://github.com/llvm/llvm-project/issues/216455, https://github.com/llvm/llvm-project/pull/216494
//
// testbench case 1: mismatch: affine-loop-coalescing: needs affine.for, carried values
// testbench case 1: crash: affine-loop-coalescing: SIGABRT (Aborted): LLVM ERROR: operation destroyed but still has uses in mlir::affine::coalesceLoops
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --affine-loop-coalescing | mlir-opt --lower-affine --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

func.func @f(%start: index) -> index {
  %last = affine.for %row = 0 to 2 iter_args(%before = %start) -> index {
    affine.for %column = 0 to 3 {
    }
    affine.yield %row : index
  }
  return %last : index
}

func.func @main() {
  %x = arith.constant 7 : index
  %y = call @f(%x) : (index) -> index
  vector.print %y : index
  return
}

// CHECK:       {{^}}1{{$}}
