// The lowering of tosa.rescale widens a zero point that is no constant by its type, and not by `output_unsigned`. So an
// unsigned zero point of 200 counts as -56, and the result is clamped to zero. A constant one is widened rightly.
//
// Pass: tosa-to-linalg
// Symptom: wrong result
// Rule: TosaOps.td, tosa.rescale: with `output_unsigned` the output is a uint8, and the zero point is a value of the
//   output. The same zero point must give the same result, whether or not it is a constant.
// Debian: shows it
// Upstream: none known
//
// testbench case 1: mismatch: tosa-to-linalg: needs tosa.rescale
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --pass-pipeline='builtin.module(func.func(tosa-to-linalg,tosa-to-arith{include-apply-rescale}))' \
// RUN:   | mlir-opt --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

func.func @f(%levels: tensor<1xi8>, %offset: tensor<1xi8>) -> tensor<1xi8> {
  // The scale is 16384 / 2^14, which is one.
  %factor = "tosa.const"() {values = dense<16384> : tensor<1xi16>} : () -> tensor<1xi16>
  %shift = "tosa.const"() {values = dense<14> : tensor<1xi8>} : () -> tensor<1xi8>
  %zero = "tosa.const"() {values = dense<0> : tensor<1xi8>} : () -> tensor<1xi8>
  %moved = tosa.rescale %levels, %factor, %shift, %zero, %offset
      {input_unsigned = false, output_unsigned = true, per_channel = false, rounding_mode = SINGLE_ROUND, scale32 = false}
      : (tensor<1xi8>, tensor<1xi16>, tensor<1xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<1xi8>
  return %moved : tensor<1xi8>
}

func.func @main() {
  %first = arith.constant 0 : index
  %levels = arith.constant dense<3> : tensor<1xi8>
  %offset = arith.constant dense<200> : tensor<1xi8>
  %moved = call @f(%levels, %offset) : (tensor<1xi8>, tensor<1xi8>) -> tensor<1xi8>
  %byte = tensor.extract %moved[%first] : tensor<1xi8>
  %number = arith.extui %byte : i8 to i32
  vector.print %number : i32
  return
}

// CHECK:       {{^}}203{{$}}
