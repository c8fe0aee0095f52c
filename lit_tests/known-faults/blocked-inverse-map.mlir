// The inverse that MLIR infers for this encoding has its dimensions in the wrong order, so converting such a tensor
// moves its entries. Debian's unpatched LLVM 22.1.8 shows it too.
//
// testbench case 1: mismatch: check: needs input blocks, input dense level
// testbench case 1: mismatch: check: needs input 2:4, input blocks, input dense level, input permuted
// testbench case 1: mismatch: run: needs input blocks, input dense level, sparse output
//
// XFAIL: *
// RUN: mlir-opt %s --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

#Strips = #sparse_tensor.encoding<{ map = (i, j) -> (i floordiv 3 : compressed, j : compressed, i mod 3 : dense) }>

func.func @main() {
  %strip = arith.constant 1 : index
  %column = arith.constant 7 : index
  %offset = arith.constant 2 : index
  %i, %j = sparse_tensor.crd_translate lvl_to_dim [%strip, %column, %offset] as #Strips : index, index
  vector.print %i : index
  vector.print %j : index
  return
}

// CHECK:       5
// CHECK-NEXT:  7
