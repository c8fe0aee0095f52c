// copy-before-write crashes or hangs on a call. Only the default build shows it, so it is not known to be upstream's.
//
// testbench case 1: crash: one-shot-bufferize: SIGSEGV (Segmentation fault) in mlir::bufferization::func_ext::getCalledFunction
// testbench case 1: timeout: one-shot-bufferize
//
// REQUIRES: asserts
// XFAIL: *
// RUN: mlir-opt %s '--pass-pipeline=builtin.module(one-shot-bufferize{bufferize-function-boundaries copy-before-write})'

module {
  func.func private @f30(tensor<1x1xi32>)
  func.func @kernel(%arg0: tensor<1x1xi32>) {
    call @f30(%arg0) : (tensor<1x1xi32>) -> ()
    return
  }
}
