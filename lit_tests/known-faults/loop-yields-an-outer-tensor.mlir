// A loop yields a slice of its own initial value without a copy. The result is then written in place, though the slice
// is still read.
//
// Pass: one-shot-bufferize
// Symptom: wrong result
// Rule: TensorOps.td, tensor.insert: the result is a copy of the destination with one element changed, so the slice
//   keeps its value.
// Debian: shows it
// Upstream: none known
//
// testbench case 1: mismatch: check: needs extract_slice, for, insert, while
// testbench case 1: mismatch: check: needs call, for, insert, reshape
//
// XFAIL: *
// RUN: mlir-opt %s --one-shot-bufferize='bufferize-function-boundaries allow-return-allocs-from-loops' | mlir-opt --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

func.func @main() {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %seven = arith.constant 7 : index
  %whole = tensor.from_elements %one : tensor<1xindex>
  %slice = tensor.extract_slice %whole[0] [1] [1] : tensor<1xindex> to tensor<1xindex>
  %r = scf.for %i = %zero to %one step %one iter_args(%carried = %whole) -> tensor<1xindex> {
    scf.yield %slice : tensor<1xindex>
  }
  %changed = tensor.insert %seven into %r[%zero] : tensor<1xindex>
  %kept = tensor.extract %slice[%zero] : tensor<1xindex>
  vector.print %kept : index
  return
}

// CHECK:       {{^}}1{{$}}
