// The expansion of math.ctlz asks for the width of its type, which an index does not have.
//
// Pass: math-expand-ops
// Symptom: compiler crash
// Rule: Developer Guide, "Assertions and crashes in passes": no IR that verifies may crash a pass.
// Debian: shows it
// Upstream: https://github.com/llvm/llvm-project/issues/179847,
//   https://github.com/llvm/llvm-project/pull/181539 (confirmed)
//
// testbench case 1: crash: math-expand-ops: isIntOrFloat() && "only integers and floats have a bitwidth" in Types.cpp
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s '--pass-pipeline=builtin.module(math-expand-ops)'

func.func @f(%x: index) -> index {
  %r = math.ctlz %x : index
  return %r : index
}
