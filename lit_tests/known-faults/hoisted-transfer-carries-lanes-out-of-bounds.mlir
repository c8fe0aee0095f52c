// A transfer pair that is hoisted out of a loop carries the whole vector from trip to trip. Lanes outside the buffer
// were never written, and should read as the padding each time.
//
// Pass: transform-interpreter
// Symptom: wrong result
// Rule: VectorOps.td, vector.transfer_read: a lane that is out of bounds gives the padding. The pair meets the three
//   conditions in the description of hoist_redundant_vector_transfers.
// Debian: shows it
// Upstream: none known
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --transform-interpreter | mlir-opt --symbol-dce --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

func.func @report(%buffer: memref<?xi32>) {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %two = arith.constant 2 : index
  %padding = arith.constant 0 : i32
  %ones = arith.constant dense<1> : vector<2xi32>
  scf.for %i = %zero to %two step %one {
    %read = vector.transfer_read %buffer[%zero], %padding : memref<?xi32>, vector<2xi32>
    vector.print %read : vector<2xi32>
    %next = arith.addi %read, %ones : vector<2xi32>
    vector.transfer_write %next, %buffer[%zero] : vector<2xi32>, memref<?xi32>
  }
  return
}

func.func @main() {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %five = arith.constant 5 : i32
  %buffer = memref.alloca(%one) : memref<?xi32>
  memref.store %five, %buffer[%zero] : memref<?xi32>
  call @report(%buffer) : (memref<?xi32>) -> ()
  return
}

module @schedule attributes {transform.with_named_sequence, sym_visibility = "private"} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %functions = transform.structured.match ops{["func.func"]} in %root : (!transform.any_op) -> !transform.any_op
    transform.structured.hoist_redundant_vector_transfers %functions : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}

// CHECK: {{^}}( 6, 0 ){{$}}
