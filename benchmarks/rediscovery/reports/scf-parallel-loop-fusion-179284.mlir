// The dependence check looks only at memref.load and memref.store. Loops are fused although the second reads, with a
// vector operation, elements that other iterations of the first write.
//
// Pass: scf-parallel-loop-fusion
// Upstream: https://github.com/llvm/llvm-project/pull/179284
// Found as: mismatch: scf-parallel-loop-fusion: needs an undefined result, scf.parallel, scf.reduce

func.func @share(%fresh: memref<3xi32>, %pool: memref<3xi32>, %copies: memref<3x3xi32>) {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %size = arith.constant 3 : index
  scf.parallel (%k) = (%zero) to (%size) step (%one) {
    %item = memref.load %fresh[%k] : memref<3xi32>
    memref.store %item, %pool[%k] : memref<3xi32>
  }
  scf.parallel (%k) = (%zero) to (%size) step (%one) {
    %all = vector.load %pool[%zero] : memref<3xi32>, vector<3xi32>
    vector.store %all, %copies[%k, %zero] : memref<3x3xi32>, vector<3xi32>
  }
  return
}
