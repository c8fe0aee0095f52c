// tosa.mul by a constant zero folds to zero for floats too. The specification has a NaN operand give NaN.
//
// Pass: canonicalize
// Symptom: wrong result
// Rule: TOSA specification, on floating-point behaviour: a NaN operand gives a NaN, and so does zero times infinity.
// Debian: shows it
// Upstream: none known
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s '--pass-pipeline=builtin.module(canonicalize,func.func(tosa-to-linalg),tosa-to-arith)' \
// RUN:   | mlir-opt --symbol-dce --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

func.func @report(%x: tensor<1xf32>) {
  %zero = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %shift = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %y = tosa.mul %x, %zero, %shift : (tensor<1xf32>, tensor<1xf32>, tensor<1xi8>) -> tensor<1xf32>
  %first = arith.constant 0 : index
  %shown = tensor.extract %y[%first] : tensor<1xf32>
  vector.print %shown : f32
  return
}

func.func @main() {
  %x = arith.constant dense<0x7FC00000> : tensor<1xf32>
  call @report(%x) : (tensor<1xf32>) -> ()
  return
}

// CHECK: {{^-?}}nan{{$}}
