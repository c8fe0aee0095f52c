// The in-bounds guard multiplies the inner induction variable by the step, although it already advances by that step.
// With a step above 1, iterations that are in range fail the guard and are skipped.
//
// Pass: scf-parallel-loop-tiling{parallel-loop-tile-sizes=3 no-min-max-bounds=true}
// Upstream: https://github.com/llvm/llvm-project/issues/203693
// Found as: mismatch: scf-parallel-loop-tiling: needs memref.store, no-min-max-bounds, parallel-loop-tile-sizes, scf.parallel, scf.reduce

func.func @posts(%fence: memref<10xi16>, %post: i16) {
  %zero = arith.constant 0 : index
  %gap = arith.constant 2 : index
  %length = arith.constant 10 : index
  scf.parallel (%at) = (%zero) to (%length) step (%gap) {
    memref.store %post, %fence[%at] : memref<10xi16>
  }
  return
}
