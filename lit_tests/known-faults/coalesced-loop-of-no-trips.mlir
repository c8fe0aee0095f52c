// A trip count that folds to zero goes into the basis of an affine.delinearize_index, whose constants must be positive.
// Taking negative counts for zero, which would mend coalesced-empty-loops.mlir, leaves this as it is.
//
// Pass: affine-loop-coalescing
// Symptom: invalid IR
// Rule: Developer Guide, "IR should be valid before and after each pass": what a pass leaves must verify.
// Debian: shows it
// Upstream: none known
//
// testbench case 1: rejected: affine-loop-coalescing: 'affine.delinearize_index' op no basis element may be statically non-positive
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --affine-loop-coalescing

func.func @f(%rows: index) {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  scf.for %row = %zero to %rows step %one {
    scf.for %column = %zero to %zero step %one {
      vector.print %column : index
    }
  }
  return
}
