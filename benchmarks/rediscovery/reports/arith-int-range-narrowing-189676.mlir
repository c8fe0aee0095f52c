// A signed operation is narrowed when its operands fit the narrow type only as unsigned numbers. The narrow operation
// then takes their top bit for a sign.
//
// Pass: arith-int-range-narrowing{int-bitwidths-supported=8}
// Upstream: https://github.com/llvm/llvm-project/pull/189676
// Found as: mismatch: arith-int-range-narrowing: needs arith.extsi, int-bitwidths-supported

func.func @is_dim(%pixel: i8) -> i1 {
  %limit = arith.constant 90 : i32
  %light = arith.extui %pixel : i8 to i32
  %dim = arith.cmpi slt, %light, %limit : i32
  return %dim : i1
}
