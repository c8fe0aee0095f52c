// An unranked tensor argument that to_buffer asks for in another memory space gets a memref.cast between the two
// spaces.
//
// Pass: one-shot-bufferize
// Symptom: compiler crash
// Rule: Developer Guide, "Assertions and crashes in passes": no IR that verifies may crash a pass. The pass calls
//   bufferize-function-boundaries experimental, but this is none of the cases that it excludes.
// Debian: shows it
// Upstream: https://github.com/llvm/llvm-project/issues/202782,
//   https://github.com/llvm/llvm-project/pull/208973 (confirmed)
//
// testbench case 1: crash: one-shot-bufferize: memref::CastOp::areCastCompatible(srcType, destType) && "expected that types are cast compatible" in BufferizationOps.cpp
//
// XFAIL: *
// RUN: mlir-opt %s '--pass-pipeline=builtin.module(one-shot-bufferize{bufferize-function-boundaries})'

func.func @f(%t: tensor<*xi64>) {
  %buffer = bufferization.to_buffer %t : tensor<*xi64> to memref<*xi64, 1>
  return
}
