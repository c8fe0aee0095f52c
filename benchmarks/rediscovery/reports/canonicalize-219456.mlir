// WhileMoveIfDown mishandles an scf.if result that scf.condition forwards more than once. In the after region, every
// occurrence but the first gets the else value instead of the then value.
//
// Pass: canonicalize
// Upstream: https://github.com/llvm/llvm-project/issues/219456

func.func @climb(%seed: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %rungs = arith.constant 4 : i32
  %idle = arith.constant -9 : i32
  %end:4 = scf.while (%rung = %zero, %sum = %seed) : (i32, i32) -> (i32, i32, i32, i32) {
    %go = arith.cmpi ult, %rung, %rungs : i32
    %gain = scf.if %go -> i32 {
      %square = arith.muli %rung, %rung : i32
      scf.yield %square : i32
    } else {
      scf.yield %idle : i32
    }
    scf.condition(%go) %rung, %sum, %gain, %gain : i32, i32, i32, i32
  } do {
  ^body(%at: i32, %so_far: i32, %left: i32, %right: i32):
    %up = arith.addi %at, %one : i32
    %both = arith.addi %left, %right : i32
    %more = arith.addi %so_far, %both : i32
    scf.yield %up, %more : i32, i32
  }
  return %end#1 : i32
}
