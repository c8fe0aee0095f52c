// buffer-loop-hoisting crashes on an allocation in an unreachable block.
//
// Pass: buffer-loop-hoisting
// Symptom: compiler crash
// Rule: Developer Guide, "Assertions and crashes in passes": no IR that verifies may crash a pass.
// Debian: shows it
// Upstream: https://github.com/llvm/llvm-project/issues/108364, https://github.com/llvm/llvm-project/issues/118445,
//   https://github.com/llvm/llvm-project/pull/184094 (confirmed)
//
// XFAIL: *
// RUN: mlir-opt %s --buffer-loop-hoisting | FileCheck %s

func.func @orphan() {
  cf.br ^exit
^never:
  %tmp = memref.alloc() : memref<13xi8>
  memref.dealloc %tmp : memref<13xi8>
  cf.br ^exit
^exit:
  return
}

// CHECK:       func.func @orphan
