// Hoisting an extraction and a broadcast out of a loop leaves the body reading the first trip's value on every trip,
// and not the one that the loop carries.
//
// Pass: transform-interpreter
// Symptom: wrong result
// Rule: SCFOps.td, scf.for: each trip gets the values that the one before it yielded. The loop meets the conditions
//   that Hoisting.h gives for hoistRedundantVectorBroadcasts.
// Debian: shows it
// Upstream: none known
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --transform-interpreter | mlir-opt --symbol-dce --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

func.func @report(%trips: index, %start: vector<2x2xi32>) {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %end = scf.for %i = %zero to %trips step %one iter_args(%rows = %start) -> vector<2x2xi32> {
    %row = vector.extract %rows[0] : vector<2xi32> from vector<2x2xi32>
    %doubled = arith.addi %row, %row : vector<2xi32>
    %next = vector.broadcast %doubled : vector<2xi32> to vector<2x2xi32>
    scf.yield %next : vector<2x2xi32>
  }
  %corner = vector.extract %end[0, 0] : i32 from vector<2x2xi32>
  vector.print %corner : i32
  return
}

func.func @main() {
  %three = arith.constant 3 : index
  %ones = arith.constant dense<1> : vector<2x2xi32>
  call @report(%three, %ones) : (index, vector<2x2xi32>) -> ()
  return
}

module @schedule attributes {transform.with_named_sequence, sym_visibility = "private"} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %functions = transform.structured.match ops{["func.func"]} in %root : (!transform.any_op) -> !transform.any_op
    transform.structured.hoist_redundant_vector_broadcasts %functions : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}

// CHECK: {{^}}8{{$}}
