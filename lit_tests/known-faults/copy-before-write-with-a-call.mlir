// With copy-before-write, bufferizing a call casts a plain analysis state to the one-shot kind, and reads memory that
// was never set. So it crashes, hangs or succeeds by chance, and is not run here.
//
// Pass: one-shot-bufferize
// Symptom: compiler crash
// Rule: Developer Guide, "Assertions and crashes in passes": no IR that verifies may crash a pass. The pass calls
//   bufferize-function-boundaries experimental, but this is none of the cases that it excludes.
// Debian: shows the read under Valgrind
// Upstream: https://github.com/llvm/llvm-project/issues/150441, https://github.com/llvm/llvm-project/issues/163052,
//   https://github.com/llvm/llvm-project/pull/186446 (confirmed)
//
// testbench case 1: crash: one-shot-bufferize: SIGSEGV (Segmentation fault) in mlir::bufferization::func_ext::getCalledFunction
// testbench case 1: timeout: one-shot-bufferize
//
// UNSUPPORTED: true
// XFAIL: *
// RUN: mlir-opt %s '--pass-pipeline=builtin.module(one-shot-bufferize{bufferize-function-boundaries copy-before-write})'

module {
  func.func private @f30(tensor<1x1xi32>)
  func.func @kernel(%arg0: tensor<1x1xi32>) {
    call @f30(%arg0) : (tensor<1x1xi32>) -> ()
    return
  }
}
