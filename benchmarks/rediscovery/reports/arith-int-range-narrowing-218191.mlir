// A shift is narrowed when its operands and result fit the narrow type, without a check that the amount is below the
// narrow width. An amount that was valid before now gives poison.
//
// Pass: arith-int-range-narrowing{int-bitwidths-supported=8}
// Upstream: https://github.com/llvm/llvm-project/issues/218191
// Found as: mismatch: arith-int-range-narrowing: needs arith.shrsi, int-bitwidths-supported, memref.store, scf.for

func.func @fade(%steps: i4) -> i32 {
  %full = arith.constant 100 : i32
  %by = arith.extui %steps : i4 to i32
  %left = arith.shrui %full, %by : i32
  return %left : i32
}
