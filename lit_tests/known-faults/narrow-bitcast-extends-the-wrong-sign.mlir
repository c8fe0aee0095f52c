// rewrite_narrow_types turns an extsi of a bitcast into masks and shifts that leave each field in the low bits of a
// source element. It then extends that element's sign, not the field's, so a negative field comes out positive: -1 in
// six bits gives 63.
//
// Pass: transform-interpreter
// Symptom: wrong result
// Rule: ArithOps.td, arith.extsi: the new bits repeat the operand's top bit.
// Debian: shows it
// Upstream: https://github.com/llvm/llvm-project/pull/199243
//
// XFAIL: *
// RUN: mlir-opt %s --transform-interpreter | mlir-opt --symbol-dce --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

func.func @unpack(%bytes: vector<3xi8>) -> vector<4xi32> {
  %fields = vector.bitcast %bytes : vector<3xi8> to vector<4xi6>
  %numbers = arith.extsi %fields : vector<4xi6> to vector<4xi32>
  return %numbers : vector<4xi32>
}

func.func @main() {
  %bytes = arith.constant dense<[0x7F, 0x01, 0x02]> : vector<3xi8>
  %numbers = call @unpack(%bytes) : (vector<3xi8>) -> vector<4xi32>
  vector.print %numbers : vector<4xi32>
  return
}

module @schedule attributes {transform.with_named_sequence, sym_visibility = "private"} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %functions = transform.structured.match ops{["func.func"]} in %root : (!transform.any_op) -> !transform.any_op
    transform.apply_patterns to %functions {
      transform.apply_patterns.vector.rewrite_narrow_types
    } : !transform.any_op
    transform.yield
  }
}

// CHECK:       {{^}}( -1, 5, -32, 0 ){{$}}
