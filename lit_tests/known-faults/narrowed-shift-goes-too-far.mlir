// A shift is narrowed if its operands and its result fit the narrow type. Nothing checks that the amount is less than
// the narrow width, so a shift of an i64 by 33 becomes poison.
//
// Pass: arith-int-range-narrowing
// Symptom: wrong result
// Rule: ArithOps.td, arith.shrui: only a shift by the type's width or more gives poison.
// Debian: shows it
// Upstream: https://github.com/llvm/llvm-project/issues/218191,
//   https://github.com/llvm/llvm-project/pull/218495 (confirmed)
//
// testbench case 1: mismatch: arith-int-range-narrowing: needs arith.remui, carried values, int-bitwidths-supported
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --arith-int-range-narrowing=int-bitwidths-supported=32 | mlir-opt --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

func.func @f(%word: i16, %count: i64) -> i64 {
  %mask = arith.constant 63 : i64
  %wide = arith.extui %word : i16 to i64
  %amount = arith.andi %count, %mask : i64
  %rest = arith.shrui %wide, %amount : i64
  return %rest : i64
}

func.func @main() {
  %x0 = arith.constant 1000 : i16
  %x1 = arith.constant 33 : i64
  %y = call @f(%x0, %x1) : (i16, i64) -> i64
  vector.print %y : i64
  return
}

// CHECK:       {{^}}0{{$}}
