// A cast of an index to a narrow integer and back is removed, with the truncation in it. That holds for index_cast and
// index_castui alike.
//
// Pass: canonicalize
// Symptom: wrong result
// Rule: ArithOps.td, arith.index_cast: a cast to a narrower integer truncates.
// Debian: shows it
// Upstream: https://github.com/llvm/llvm-project/issues/90238, https://github.com/llvm/llvm-project/issues/90296,
//   https://github.com/llvm/llvm-project/pull/189042 (confirmed)
//
// testbench case 1: mismatch: canonicalize: needs arith.index_cast
// testbench case 1: mismatch: canonicalize: needs arith.index_castui
// testbench case 1: mismatch: canonicalize: needs arith.index_cast, arith.index_castui
//
// XFAIL: *
// RUN: mlir-opt %s --canonicalize | mlir-opt --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

func.func @f(%x: index) -> index {
  %narrow = arith.index_cast %x : index to i8
  %r = arith.index_cast %narrow : i8 to index
  return %r : index
}

func.func @main() {
  %x0 = arith.constant 261 : index
  %y = call @f(%x0) : (index) -> index
  vector.print %y : index
  return
}

// CHECK:       {{^}}5{{$}}
