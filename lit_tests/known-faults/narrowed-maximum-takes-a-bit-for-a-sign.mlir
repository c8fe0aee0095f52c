// A signed operation is narrowed though its operands fit the narrow type only as unsigned numbers. The narrow operation
// takes their top bit for a sign, so the greater of 200 and 5 is 5.
//
// Pass: arith-int-range-narrowing
// Symptom: wrong result
// Rule: ArithOps.td, arith.maxsi: the result is the signed maximum of the operands in their own type.
// Debian: shows it
// Upstream: https://github.com/llvm/llvm-project/pull/189676 (confirmed)
//
// testbench case 1: mismatch: arith-int-range-narrowing: needs arith.index_castui, arith.maxsi, int-bitwidths-supported
// testbench case 1: mismatch: arith-int-range-narrowing: needs arith.extsi, arith.maxsi, arith.muli, carried values, int-bitwidths-supported, scf.for
// testbench case 1: mismatch: arith-int-range-narrowing: needs arith.extui, arith.maxsi, arith.minsi, carried values, int-bitwidths-supported, memref.store, scf.for
// testbench case 1: mismatch: arith-int-range-narrowing: needs arith.andi, arith.maxsi, int-bitwidths-supported
// testbench case 1: mismatch: arith-int-range-narrowing: needs arith.ceildivui, arith.minsi, int-bitwidths-supported, vector.print
// testbench case 1: mismatch: arith-int-range-narrowing: needs arith.maxsi, arith.minsi, int-bitwidths-supported
// testbench case 1: mismatch: arith-int-range-narrowing: needs arith.minsi, carried values, int-bitwidths-supported, scf.for
// testbench case 1: mismatch: arith-int-range-narrowing: needs arith.minsi, int-bitwidths-supported
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --arith-int-range-narrowing=int-bitwidths-supported=8 | mlir-opt --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

func.func @f(%byte: i8) -> i32 {
  %floor = arith.constant 5 : i32
  %level = arith.extui %byte : i8 to i32
  %raised = arith.maxsi %level, %floor : i32
  return %raised : i32
}

func.func @main() {
  %x0 = arith.constant 200 : i8
  %y = call @f(%x0) : (i8) -> i32
  vector.print %y : i32
  return
}

// CHECK:       {{^}}200{{$}}
