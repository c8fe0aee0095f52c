// The trip count of a normalized scf.for is not clamped at zero. The negative counts of two empty loops multiply to a
// positive one, so the coalesced loop runs a body that the nest never runs.
//
// Pass: affine-loop-coalescing
// Upstream: https://github.com/llvm/llvm-project/issues/223231
// Found as: mismatch: affine-loop-coalescing: needs an empty loop, scf.for

func.func @visits(%top: i8, %left: i8) -> i32 {
  %one = arith.constant 1 : index
  %edge = arith.constant 3 : index
  %none = arith.constant 0 : i32
  %visit = arith.constant 1 : i32
  %first_row = arith.index_castui %top : i8 to index
  %first_col = arith.index_castui %left : i8 to index
  %total = scf.for %row = %first_row to %edge step %one iter_args(%before = %none) -> i32 {
    %after = scf.for %col = %first_col to %edge step %one iter_args(%count = %before) -> i32 {
      %more = arith.addi %count, %visit : i32
      scf.yield %more : i32
    }
    scf.yield %after : i32
  }
  return %total : i32
}
