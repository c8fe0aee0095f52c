// A loop's result is written in place, though it is a constant from the loop's own body, which lies in read-only
// memory. It is right if the constant is defined outside the loop.
//
// Pass: one-shot-bufferize
// Symptom: crash of the compiled code
// Rule: TensorOps.td, tensor.insert: the result is a copy of the destination with one element changed, so the constant
//   is never written.
// Debian: shows it
// Upstream: none known
//
// testbench case 1: crash: run: SIGSEGV (Segmentation fault): needs constant, for, insert
// testbench case 1: crash: run: SIGSEGV (Segmentation fault): needs call, constant, for, insert
// testbench case 1: crash: run: SIGSEGV (Segmentation fault) in memrefCopy: needs constant, extract_slice, for, insert_slice
//
// XFAIL: *
// RUN: mlir-opt %s --one-shot-bufferize='bufferize-function-boundaries allow-return-allocs-from-loops' | mlir-opt --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

func.func @main() {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %seven = arith.constant 7 : i32
  %start = tensor.from_elements %seven : tensor<i32>
  %r:2 = scf.for %i = %zero to %one step %one iter_args(%a = %start, %b = %start) -> (tensor<i32>, tensor<i32>) {
    %constant = arith.constant dense<1> : tensor<i32>
    %changed = tensor.insert %seven into %constant[] : tensor<i32>
    scf.yield %changed, %constant : tensor<i32>, tensor<i32>
  }
  %written = tensor.insert %seven into %r#1[] : tensor<i32>
  %x = tensor.extract %written[] : tensor<i32>
  vector.print %x : i32
  return
}

// CHECK:       {{^}}7{{$}}
