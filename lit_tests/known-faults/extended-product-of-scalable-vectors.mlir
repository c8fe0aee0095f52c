// The lowering of an extended product makes its wide vector type from the operands' sizes alone, so a scalable vector
// is extended to a fixed one.
//
// Pass: convert-arith-to-llvm
// Symptom: invalid IR
// Rule: Developer Guide, "IR should be valid before and after each pass": what a pass leaves must verify.
// Debian: shows it
// Upstream: none known
//
// testbench case 1: rejected: convert-arith-to-llvm: input and output vectors are of incompatible shape
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --convert-arith-to-llvm

func.func @f(%left: vector<[4]xi16>, %right: vector<[4]xi16>) -> vector<[4]xi16> {
  %lower, %upper = arith.mulsi_extended %left, %right : vector<[4]xi16>
  return %upper : vector<[4]xi16>
}
