// Coalescing affine.for loops replaces the inner loop's iter_args by their initial values, even if the loop yields
// something else. Every iteration then sees the initial value.
//
// Pass: affine-loop-coalescing
// Upstream: https://github.com/llvm/llvm-project/pull/216494

func.func @ramp(%table: memref<2x5xi32>, %first: i32, %rise: i32) {
  affine.for %row = 0 to 2 {
    %last = affine.for %col = 0 to 5 iter_args(%height = %first) -> i32 {
      affine.store %height, %table[%row, %col] : memref<2x5xi32>
      %higher = arith.addi %height, %rise : i32
      affine.yield %higher : i32
    }
  }
  return
}
