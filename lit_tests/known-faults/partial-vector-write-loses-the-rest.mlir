// Bufferization takes a vector.transfer_write to overwrite its whole tensor if the vector's sizes cover the tensor's
// first dimensions, even where the tensor has more. The new buffer then gets no copy of the old elements.
//
// Pass: one-shot-bufferize
// Symptom: undefined behaviour
// Rule: VectorOps.td, vector.transfer_write: it writes one slice of the tensor. By DestinationStyleOpInterface.td, the
//   rest of the result comes from the destination.
// Debian: shows it
// Upstream: none known
//
// testbench case 1: mismatch: check: needs transfer
// testbench case 1: mismatch: check: needs call, if, transfer
// testbench case 1: mismatch: one-shot-bufferize: needs vector.transfer_write
// testbench case 1: mismatch: check: needs call, computed_slice, insert, transfer
// testbench case 1: mismatch: check: needs for, insert, transfer
// testbench case 1: mismatch: check: needs call, insert, transfer
// testbench case 1: mismatch: check: needs insert, transfer
// testbench case 1: mismatch: check: needs for, forall, transfer
// testbench case 1: mismatch: check: needs constant, transfer
// testbench case 1: mismatch: check: needs if, insert, transfer, while
//
// XFAIL: *
// RUN: mlir-opt %s --one-shot-bufferize='bufferize-function-boundaries allow-return-allocs-from-loops' | mlir-opt --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

func.func @main() {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %sevens = arith.constant dense<7> : tensor<2x2xi32>
  %row = arith.constant dense<1> : vector<2xi32>
  %written = vector.transfer_write %row, %sevens[%zero, %zero] : vector<2xi32>, tensor<2x2xi32>
  %other_row = tensor.extract %written[%one, %one] : tensor<2x2xi32>
  vector.print %other_row : i32
  return
}

// CHECK:       {{^}}7{{$}}
