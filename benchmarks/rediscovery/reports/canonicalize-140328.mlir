// Two arith.addi operations with constants are merged and keep the nsw flag, even if the sum of the constants wraps.
// The merged addition gives poison where neither of the two overflowed.
//
// Pass: canonicalize
// Upstream: https://github.com/llvm/llvm-project/issues/140328

func.func @shift_up(%level: i32) -> i32 {
  %big = arith.constant 1500000000 : i32
  %more = arith.constant 900000000 : i32
  %mid = arith.addi %level, %big overflow<nsw> : i32
  %top = arith.addi %mid, %more overflow<nsw> : i32
  return %top : i32
}
