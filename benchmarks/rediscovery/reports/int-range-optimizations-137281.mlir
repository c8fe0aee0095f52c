// The solver keeps the ranges of block arguments that region simplification erases. When merging two blocks then
// allocates a new argument at the same address, it inherits a stale constant range and is replaced by that constant.
//
// Pass: int-range-optimizations
// Upstream: https://github.com/llvm/llvm-project/issues/137281

func.func @route(%wet: i1) -> i32 {
  %toll = arith.constant 9 : i32
  cf.br ^fork(%toll, %toll, %toll, %toll : i32, i32, i32, i32)
^fork(%car: i32, %van: i32, %bus: i32, %cart: i32):
  cf.cond_br %wet, ^bridge, ^ford
^bridge:
  %far = arith.constant 230 : i32
  cf.br ^home(%far : i32)
^ford:
  %near = arith.constant 17 : i32
  cf.br ^home(%near : i32)
^home(%miles: i32):
  return %miles : i32
}
