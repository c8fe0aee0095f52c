// convert-vector-to-llvm fills the lanes that a mask leaves out of a `maximumf` reduction with the negative float that
// is nearest to zero, and not with the lowest. It wins over any negative number.
//
// Pass: convert-vector-to-llvm
// Symptom: wrong result
// Rule: VectorOps.td, vector.mask: a lane that is masked off takes no part in the operation.
// Debian: shows it
// Upstream: https://github.com/llvm/llvm-project/pull/222275 (confirmed)
//
// XFAIL: *
// RUN: mlir-opt %s --convert-vector-to-llvm | mlir-opt --symbol-dce --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

func.func @largest_of_first(%v: vector<4xf32>, %count: index) -> f32 {
  %mask = vector.create_mask %count : vector<4xi1>
  %largest = vector.mask %mask { vector.reduction <maximumf>, %v : vector<4xf32> into f32 } : vector<4xi1> -> f32
  return %largest : f32
}

func.func @main() {
  %v = arith.constant dense<[-7.0, -3.0, -5.0, -9.0]> : vector<4xf32>
  %three = arith.constant 3 : index
  %largest = call @largest_of_first(%v, %three) : (vector<4xf32>, index) -> f32
  vector.print %largest : f32
  return
}

// CHECK: {{^}}-3{{$}}
