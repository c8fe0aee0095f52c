// linalg.index names the wrong loop once the sparsifier has reordered the loops.
//
// Pass: sparse-reinterpret-map
// Symptom: wrong result
// Rule: LinalgOps.td, linalg.index: it gives the index of the loop at that position in the domain of the operation's
//   indexing maps.
// Debian: shows it
// Upstream: none known
//
// testbench case 1: mismatch: check: needs by index, reduction
// testbench case 1: mismatch: check: needs by index, sparse output, transposed
// testbench case 1: mismatch: check: needs by index, input permuted, sum of operands
// testbench case 1: mismatch: check: needs by index, input permuted
// testbench case 1: mismatch: check: needs by index, transposed
//
// XFAIL: *
// RUN: mlir-opt %s --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

#Sparse = #sparse_tensor.encoding<{ map = (i) -> (i : compressed) }>

func.func @main() {
  %ones = arith.constant dense<1> : tensor<2xi32>
  %zeros = arith.constant dense<0> : tensor<2xi32>
  %a = sparse_tensor.convert %ones : tensor<2xi32> to tensor<2xi32, #Sparse>
  %sums = linalg.generic {indexing_maps = [affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (j)>],
                          iterator_types = ["reduction", "parallel"]}
      ins(%a, %ones : tensor<2xi32, #Sparse>, tensor<2xi32>) outs(%zeros : tensor<2xi32>) {
  ^bb0(%x: i32, %unused: i32, %so_far: i32):
    %i = linalg.index 0 : index
    %factor = arith.index_cast %i : index to i32
    %term = arith.muli %x, %factor : i32
    %r = arith.addi %so_far, %term : i32
    linalg.yield %r : i32
  } -> tensor<2xi32>
  %zero = arith.constant 0 : index
  %padding = arith.constant 0 : i32
  %all = vector.transfer_read %sums[%zero], %padding : tensor<2xi32>, vector<2xi32>
  vector.print %all : vector<2xi32>
  return
}

// CHECK:       {{^}}( 1, 1 ){{$}}
