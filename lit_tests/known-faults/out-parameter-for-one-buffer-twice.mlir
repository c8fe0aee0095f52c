// With hoist-static-allocs, a function that returns one allocation twice crashes the pass, which erases it for the
// first result.
//
// Pass: buffer-results-to-out-params
// Symptom: compiler crash
// Rule: Developer Guide, "Assertions and crashes in passes": no IR that verifies may crash a pass.
// Debian: shows it
// Upstream: https://github.com/llvm/llvm-project/issues/219492,
//   https://github.com/llvm/llvm-project/pull/220232 (confirmed)
//
// testbench case 1: crash: buffer-results-to-out-params: SIGSEGV (Segmentation fault) in updateReturnOps
//
// XFAIL: *
// RUN: mlir-opt %s '--pass-pipeline=builtin.module(buffer-results-to-out-params{hoist-static-allocs})'

func.func private @twice() -> (memref<1xi32>, memref<1xi32>) {
  %buffer = memref.alloc() : memref<1xi32>
  return %buffer, %buffer : memref<1xi32>, memref<1xi32>
}
