// The split bound is not clamped to the lower bound, and only loops with constant bounds are spared. A loop with
// dynamic bounds that turns out to be empty runs the peeled iteration.
//
// Pass: scf-for-loop-peeling
// Upstream: https://github.com/llvm/llvm-project/issues/223232
// Found as: mismatch: scf-for-loop-peeling: needs an empty loop, carried values, scf.for

func.func @count(%from: index, %to: index) -> i32 {
  %stride = arith.constant 5 : index
  %none = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %trips = scf.for %at = %from to %to step %stride iter_args(%n = %none) -> i32 {
    %next = arith.addi %n, %one : i32
    scf.yield %next : i32
  }
  return %trips : i32
}
