// The pass lowers a transfer without asking whether a vector.mask is around it. The new operations land in the mask's
// region, which may hold only one that can be masked.
//
// Pass: convert-vector-to-scf
// Symptom: invalid IR
// Rule: Developer Guide, "IR should be valid before and after each pass": what a pass leaves must verify.
// Debian: shows it
// Upstream: https://github.com/llvm/llvm-project/pull/221307
//
// testbench case 1: rejected: convert-vector-to-scf: 'vector.mask' op expects only one operation to mask
// testbench case 1: rejected: convert-vector-to-scf: 'vector.mask' op expects a MaskableOpInterface within the mask region
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --convert-vector-to-scf

func.func @f(%tile: vector<2x3xi32>, %table: memref<2x3xi32>, %lanes: vector<2x3xi1>) {
  %zero = arith.constant 0 : index
  vector.mask %lanes {
    vector.transfer_write %tile, %table[%zero, %zero] : vector<2x3xi32>, memref<2x3xi32>
  } : vector<2x3xi1>
  return
}
