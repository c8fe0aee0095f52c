// The result of a linalg.generic has the shape of its `outs`. To resolve a tensor.dim of it, the pass puts the loops'
// sizes into the output's indexing map instead. That holds only where the index is one loop's: for i + j over 3 and 2
// steps it gives 5, and the result has 4 elements.
//
// Pass: resolve-shaped-type-result-dims
// Symptom: wrong result
// Rule: DestinationStyleOpInterface.td: a result has the sizes of its `outs`, the dynamic ones too.
// Debian: shows it
// Upstream: none known
//
// testbench case 1: mismatch: resolve-shaped-type-result-dims: needs linalg.generic
//
// XFAIL: *
// RUN: mlir-opt %s --resolve-shaped-type-result-dims | mlir-opt --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

func.func @terms_of_product(%p: tensor<?xi32>, %q: tensor<?xi32>, %zeros: tensor<?xi32>) -> index {
  %product = linalg.generic {
      indexing_maps = [affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i + j)>],
      iterator_types = ["reduction", "reduction"]}
      ins(%p, %q : tensor<?xi32>, tensor<?xi32>) outs(%zeros : tensor<?xi32>) {
  ^bb0(%left: i32, %right: i32, %so_far: i32):
    %term = arith.muli %left, %right : i32
    %sum = arith.addi %so_far, %term : i32
    linalg.yield %sum : i32
  } -> tensor<?xi32>
  %axis = arith.constant 0 : index
  %terms = tensor.dim %product, %axis : tensor<?xi32>
  return %terms : index
}

func.func @main() {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : index
  %three = arith.constant 3 : index
  %four = arith.constant 4 : index
  %p = tensor.splat %one[%three] : tensor<?xi32>
  %q = tensor.splat %one[%two] : tensor<?xi32>
  %zeros = tensor.splat %zero[%four] : tensor<?xi32>
  %terms = call @terms_of_product(%p, %q, %zeros) : (tensor<?xi32>, tensor<?xi32>, tensor<?xi32>) -> index
  vector.print %terms : index
  return
}

// CHECK:       {{^}}4{{$}}
