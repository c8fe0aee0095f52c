// A private function's argument that only an untaken branch uses is removed, while the branch stays.
//
// Pass: remove-dead-values
// Symptom: compiler crash
// Rule: Developer Guide, "Assertions and crashes in passes": no IR that verifies may crash a pass.
// Debian: shows it
// Upstream: https://github.com/llvm/llvm-project/issues/206920, https://github.com/llvm/llvm-project/pull/208881
//
// testbench case 1: crash: remove-dead-values: SIGSEGV (Segmentation fault) in cleanUpDeadVals
//
// XFAIL: *
// RUN: mlir-opt %s '--pass-pipeline=builtin.module(remove-dead-values)'

func.func @f(%a: i64, %b: f64) -> i64 {
  %false = arith.constant false
  %r = call @choose(%false, %a, %b) : (i1, i64, f64) -> i64
  return %r : i64
}

func.func private @choose(%flag: i1, %a: i64, %b: f64) -> i64 {
  %r = scf.if %flag -> i64 {
    scf.yield %a : i64
  } else {
    %converted = arith.fptosi %b : f64 to i64
    scf.yield %converted : i64
  }
  return %r : i64
}
