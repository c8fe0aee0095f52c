// Coalescing scf.for loops merges the outer loop's iter_arg with the inner loop's. A read of the outer one in the inner
// body then sees a value that changes on every iteration, not once for each run of the inner loop.
//
// Pass: affine-loop-coalescing
// Upstream: https://github.com/llvm/llvm-project/issues/216289
// Found as: mismatch: affine-loop-coalescing: needs carried values, scf.for

func.func @grow(%seed: i32) -> i32 {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %rows = arith.constant 2 : index
  %cols = arith.constant 3 : index
  %total = scf.for %row = %zero to %rows step %one iter_args(%base = %seed) -> i32 {
    %line = scf.for %col = %zero to %cols step %one iter_args(%run = %base) -> i32 {
      %more = arith.addi %run, %base : i32
      scf.yield %more : i32
    }
    scf.yield %line : i32
  }
  return %total : i32
}
