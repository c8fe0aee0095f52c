// The in-bounds guard compares the index with the upper bound as unsigned numbers, so iterations with a negative index
// are skipped.
//
// Pass: scf-parallel-loop-tiling{parallel-loop-tile-sizes=3 no-min-max-bounds=true}
// Upstream: https://github.com/llvm/llvm-project/issues/223233
// Found as: mismatch: scf-parallel-loop-tiling: needs memref.store, no-min-max-bounds, scf.parallel, scf.reduce

func.func @window(%taps: memref<8xi16>, %weight: i16) {
  %from = arith.constant -2 : index
  %to = arith.constant 6 : index
  %one = arith.constant 1 : index
  scf.parallel (%lag) = (%from) to (%to) step (%one) {
    %at = arith.subi %lag, %from : index
    memref.store %weight, %taps[%at] : memref<8xi16>
  }
  return
}
