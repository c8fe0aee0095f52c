// A multiplication of the induction variable is folded into the bounds and the step without a check that the factor is
// positive. A negative factor gives a loop with reversed bounds and a negative step.
//
// Pass: scf-for-loop-range-folding
// Upstream: https://github.com/llvm/llvm-project/issues/56235
// Found as: mismatch: scf-for-loop-range-folding: needs an empty loop, an undefined result, arith.addi, arith.muli, scf.for

func.func @debt(%start: index) -> index {
  %one = arith.constant 1 : index
  %days = arith.constant 6 : index
  %rate = arith.constant -7 : index
  %total = scf.for %day = %one to %days step %one iter_args(%sum = %start) -> index {
    %due = arith.muli %day, %rate : index
    %more = arith.addi %sum, %due : index
    scf.yield %more : index
  }
  return %total : index
}
