// For an encoding that blocks only an earlier dimension, the inverse map that MLIR infers puts the unblocked dimensions
// first. So converting such a tensor moves its entries, and a kernel over it crashes the demapping. Blocking the last
// dimension instead works.
//
// Pass: sparse-reinterpret-map
// Symptom: wrong result
// Rule: SparseTensorAttrDefs.td, sparse_tensor.encoding: the map from levels to dimensions is the inverse of the map
//   from dimensions to levels, whether it is given or inferred.
// Debian: shows it
// Upstream: https://github.com/llvm/llvm-project/issues/225249
//
// testbench case 1: crash: sparse-reinterpret-map: SIGSEGV (Segmentation fault) in willBeValidAffineMap
// testbench case 1: mismatch: check: needs input blocks, input partly blocked
// testbench case 1: mismatch: check: needs concatenate, later blocks, later partly blocked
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
