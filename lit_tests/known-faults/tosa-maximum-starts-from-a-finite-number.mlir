// The lowering of tosa.reduce_max starts from the lowest finite number, so the maximum of a row of -inf is that number.
//
// Pass: tosa-to-linalg
// Symptom: wrong result
// Rule: TOSA specification, REDUCE_MAX: the maximum starts from the least value of the type, which for f32 is minus
//   infinity.
// Debian: shows it
// Upstream: https://github.com/llvm/llvm-project/pull/222140
//
// testbench case 1: mismatch: tosa-to-linalg: needs tosa.reduce_max
// testbench case 1: mismatch: tosa-to-linalg: needs tosa.reduce_min
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s '--pass-pipeline=builtin.module(func.func(tosa-to-linalg))' | mlir-opt --symbol-dce --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

func.func @report(%x: tensor<2xf32>) {
  %y = tosa.reduce_max %x {axis = 0 : i32} : (tensor<2xf32>) -> tensor<1xf32>
  %first = arith.constant 0 : index
  %shown = tensor.extract %y[%first] : tensor<1xf32>
  vector.print %shown : f32
  return
}

func.func @main() {
  %x = arith.constant dense<0xFF800000> : tensor<2xf32>
  call @report(%x) : (tensor<2xf32>) -> ()
  return
}

// CHECK: {{^}}-inf{{$}}
