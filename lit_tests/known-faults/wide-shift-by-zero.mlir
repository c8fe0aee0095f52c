// arith-emulate-wide-int shifts one half of a number by the width of a half less the amount. For an amount of zero that
// is the whole width, which gives poison, and the result takes it in.
//
// Pass: arith-emulate-wide-int
// Symptom: wrong result
// Rule: ArithOps.td, arith.shrui: only an amount of the whole width or more gives poison. The pass's description
//   promises to keep the meaning.
// Debian: shows it
// Upstream: https://github.com/llvm/llvm-project/pull/198457 (confirmed)
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --arith-emulate-wide-int=widest-int-supported=32 | mlir-opt --symbol-dce --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

func.func @report(%x: i64, %amount: i64) {
  %shifted = arith.shrui %x, %amount : i64
  %low = arith.trunci %shifted : i64 to i32
  vector.print %low : i32
  return
}

func.func @main() {
  %x = arith.constant 0x200000001 : i64
  %zero = arith.constant 0 : i64
  call @report(%x, %zero) : (i64, i64) -> ()
  return
}

// CHECK: {{^}}1{{$}}
