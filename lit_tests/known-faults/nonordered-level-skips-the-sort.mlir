// A conversion to an encoding with a nonordered level skips the sort, though insertion still needs the entries of one
// parent together. Entries are lost, or the runtime library aborts. The sparsifier makes such conversions itself when
// it transposes an operand. With an ordered level all of these are right.
//
// Pass: stage-sparse-ops
// Symptom: wrong result
// Rule: SparseTensorOps.td, sparse_tensor.convert: a conversion from a dense tensor stores its nonzero entries,
//   whatever the encoding.
// Debian: shows it
// Upstream: none known
//
// testbench case 1: mismatch: check: needs conversion, input dense level, input nonordered, input permuted
// testbench case 1: crash: run: false && "non-lexicographic insertion"
// testbench case 1: mismatch: run: needs input nonordered, output coo, output permuted, sparse output
// testbench case 1: mismatch: check: needs input nonordered, input permuted, several sparse inputs
// testbench case 1: mismatch: check: needs input nonordered, no runtime library, several sparse inputs, transposed
// testbench case 1: mismatch: check: needs input dense level, input nonordered, no runtime library, select, sparse output, transposed
//
// XFAIL: *
// RUN: mlir-opt %s --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

#Sparse = #sparse_tensor.encoding<{ map = (i, j) -> (j : compressed(nonordered), i : dense) }>

func.func @main() {
  %numbers = arith.constant dense<[[1, 2], [3, 4]]> : tensor<2x2xi32>
  %sparse = sparse_tensor.convert %numbers : tensor<2x2xi32> to tensor<2x2xi32, #Sparse>
  %same = linalg.copy ins(%sparse : tensor<2x2xi32, #Sparse>) outs(%numbers : tensor<2x2xi32>) -> tensor<2x2xi32>
  %zero = arith.constant 0 : index
  %padding = arith.constant 0 : i32
  %all = vector.transfer_read %same[%zero, %zero], %padding : tensor<2x2xi32>, vector<2x2xi32>
  vector.print %all : vector<2x2xi32>
  return
}

// CHECK:       {{^}}( ( 1, 2 ), ( 3, 4 ) ){{$}}
