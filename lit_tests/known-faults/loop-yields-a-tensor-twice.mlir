// An scf.for that yields one tensor of its body twice gets one buffer for two results, so an update of one changes the
// other. A yielded tensor is copied only if it may alias something outside the body, and is not compared with the other
// yielded tensors. An scf.while gets this right.
//
// Pass: one-shot-bufferize
// Symptom: wrong result
// Rule: TensorOps.td, tensor.insert: the result is a copy of the destination with one element changed, so no other
//   tensor changes.
// Debian: shows it
// Upstream: none known
//
// testbench case 1: mismatch: check: needs for, insert
// testbench case 1: mismatch: check: needs for, insert, transpose
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --one-shot-bufferize=allow-return-allocs-from-loops | mlir-opt --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

func.func @main() {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %three = arith.constant 3 : index
  %seven = arith.constant 7 : index
  %start = tensor.from_elements %zero : tensor<index>
  %first, %second = scf.for %i = %zero to %three step %one iter_args(%a = %start, %b = %start)
      -> (tensor<index>, tensor<index>) {
    %fresh = tensor.from_elements %i : tensor<index>
    scf.yield %fresh, %fresh : tensor<index>, tensor<index>
  }
  %changed = tensor.insert %seven into %second[] : tensor<index>
  %kept = tensor.extract %first[] : tensor<index>
  %new = tensor.extract %changed[] : tensor<index>
  vector.print %kept : index
  vector.print %new : index
  return
}

// CHECK:       {{^}}2{{$}}
// CHECK-NEXT:  {{^}}7{{$}}
