// The pattern that turns a comparison of a converted integer with a constant into an integer comparison has no case for
// the predicates `true` and `false`.
//
// Pass: canonicalize
// Symptom: compiler crash
// Rule: Developer Guide, "Assertions and crashes in passes": no IR that verifies may crash a pass.
// Debian: shows it
// Upstream: none known
//
// testbench case 1: crash: canonicalize: SIGABRT (Aborted): Unexpected predicate! in ArithOps.cpp
//
// REQUIRES: asserts
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --canonicalize

func.func @f(%count: i8) -> i1 {
  %half = arith.constant 0.5 : f32
  %real = arith.uitofp %count : i8 to f32
  %always = arith.cmpf true, %real, %half : f32
  return %always : i1
}
