// rewrite_narrow_types turns a bitcast of a trunci into shifts in the type that the trunci started from, and widens
// only at the end. If the bitcast's elements are wider than that type, the upper fields are shifted by its width or
// more, which is poison.
//
// Pass: transform-interpreter
// Symptom: wrong result
// Rule: VectorOps.td, vector.bitcast: the result has the same bits in another type. By ArithOps.td, arith.shli, a shift
//   by the whole width or more gives poison in their place.
// Debian: shows it
// Upstream: none known
//
// XFAIL: *
// RUN: mlir-opt %s --transform-interpreter | mlir-opt --symbol-dce --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

func.func @pack(%digits: vector<4xi8>) -> vector<1xi16> {
  %nibbles = arith.trunci %digits : vector<4xi8> to vector<4xi4>
  %word = vector.bitcast %nibbles : vector<4xi4> to vector<1xi16>
  return %word : vector<1xi16>
}

func.func @main() {
  %digits = arith.constant dense<[1, 2, 3, 4]> : vector<4xi8>
  %word = call @pack(%digits) : (vector<4xi8>) -> vector<1xi16>
  vector.print %word : vector<1xi16>
  return
}

// The word is 0x4321.

module @schedule attributes {transform.with_named_sequence, sym_visibility = "private"} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %functions = transform.structured.match ops{["func.func"]} in %root : (!transform.any_op) -> !transform.any_op
    transform.apply_patterns to %functions {
      transform.apply_patterns.vector.rewrite_narrow_types
    } : !transform.any_op
    transform.yield
  }
}

// CHECK:       {{^}}( 17185 ){{$}}
