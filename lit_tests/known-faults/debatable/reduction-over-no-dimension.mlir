// A vector.multi_reduction of one dimension that reduces none folds to its source, and drops the accumulator.
//
// Pass: canonicalize
// Symptom: wrong result
// Rule: none that is clear. VectorOps.td, vector.multi_reduction, has an accumulator, but does not say what it does if
//   nothing is reduced. Upstream has since chosen the source as the result at every rank (pull request 188983).
// Debian: shows it
// Upstream: none known
//
// testbench case 1: mismatch: canonicalize: needs vector.multi_reduction
// testbench case 1: mismatch: sccp: needs vector.multi_reduction
// testbench case 1: mismatch: linalg-fuse-elementwise-ops: needs vector.multi_reduction
// testbench case 1: mismatch: convert-linalg-to-loops: needs vector.multi_reduction
//
// XFAIL: *
// RUN: mlir-opt %s --canonicalize | mlir-opt --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

func.func @f(%v: vector<2xi32>, %so_far: vector<2xi32>) -> vector<2xi32> {
  %r = vector.multi_reduction <add>, %v, %so_far [] : vector<2xi32> to vector<2xi32>
  return %r : vector<2xi32>
}

func.func @main() {
  %x0 = arith.constant dense<1> : vector<2xi32>
  %x1 = arith.constant dense<10> : vector<2xi32>
  %y = call @f(%x0, %x1) : (vector<2xi32>, vector<2xi32>) -> vector<2xi32>
  vector.print %y : vector<2xi32>
  return
}

// CHECK:       {{^}}( 11, 11 ){{$}}
