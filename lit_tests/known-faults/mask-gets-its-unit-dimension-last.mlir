// A write that skips a dimension of its memref gets a dimension of size one for it. The mask always gets that one at
// its end, even if the skipped dimension lies between two others.
//
// Pass: convert-vector-to-scf
// Symptom: invalid IR
// Rule: Developer Guide, "IR should be valid before and after each pass": what a pass leaves must verify.
// Debian: shows it
// Upstream: https://github.com/llvm/llvm-project/pull/144893
//
// testbench case 1: rejected: convert-vector-to-scf: 'vector.transfer_write' op inferred mask type ('T') don't match
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --convert-vector-to-scf

func.func @f(%tile: vector<2x3xi32>, %block: memref<2x4x3xi32>, %lanes: vector<2x3xi1>) {
  %zero = arith.constant 0 : index
  vector.transfer_write %tile, %block[%zero, %zero, %zero], %lanes {permutation_map = affine_map<(i, j, k) -> (i, k)>}
      : vector<2x3xi32>, memref<2x4x3xi32>
  return
}
