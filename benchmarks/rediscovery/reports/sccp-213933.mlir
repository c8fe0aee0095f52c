// The analysis calls folders with speculative constants, and does not undo an in-place change if the folder also
// returns a result. A vector.extract keeps the first value of a loop-carried position as its static position.
//
// Pass: sccp
// Upstream: https://github.com/llvm/llvm-project/pull/213933

func.func @weigh(%start: i32) -> i32 {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %count = arith.constant 3 : index
  %weights = arith.constant dense<[5, 60, 700]> : vector<3xi32>
  %end:2 = scf.for %turn = %zero to %count step %one iter_args(%lane = %zero, %sum = %start) -> (index, i32) {
    %weight = vector.extract %weights[%lane] : i32 from vector<3xi32>
    %more = arith.addi %sum, %weight : i32
    %next = arith.addi %lane, %one : index
    scf.yield %next, %more : index, i32
  }
  return %end#1 : i32
}
