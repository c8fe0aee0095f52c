// To break a cycle in the order of its loops, the sparsifier converts an operand to a transposed encoding. With a dense
// level that stores other zeros, and sparse_tensor.binary then sees entries that the operand never had.
//
// Pass: sparse-reinterpret-map
// Symptom: wrong result
// Rule: SparseTensorOps.td, sparse_tensor.binary: `overlap` runs only where both operands store an entry.
// Debian: shows it
// Upstream: none known
//
// XFAIL: *
// RUN: mlir-opt %s --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

#Rows = #sparse_tensor.encoding<{ map = (i, j) -> (i : compressed, j : dense) }>
#Columns = #sparse_tensor.encoding<{ map = (i, j) -> (j : compressed, i : compressed) }>
#same = affine_map<(i, j) -> (i, j)>

func.func @main() {
  %corner = arith.constant dense<[[1, 0], [0, 0]]> : tensor<2x2xi32>
  %ones = arith.constant dense<1> : tensor<2x2xi32>
  %zeros = arith.constant dense<0> : tensor<2x2xi32>
  %a = sparse_tensor.convert %corner : tensor<2x2xi32> to tensor<2x2xi32, #Rows>
  %b = sparse_tensor.convert %ones : tensor<2x2xi32> to tensor<2x2xi32, #Columns>
  %overlap = linalg.generic {indexing_maps = [#same, #same, #same], iterator_types = ["parallel", "parallel"]}
      ins(%a, %b : tensor<2x2xi32, #Rows>, tensor<2x2xi32, #Columns>) outs(%zeros : tensor<2x2xi32>) {
  ^bb0(%x: i32, %y: i32, %old: i32):
    %r = sparse_tensor.binary %x, %y : i32, i32 to i32
      overlap = {
      ^bb0(%p: i32, %q: i32):
        sparse_tensor.yield %q : i32
      }
      left = {} right = {}
    linalg.yield %r : i32
  } -> tensor<2x2xi32>
  %zero = arith.constant 0 : index
  %padding = arith.constant 0 : i32
  %all = vector.transfer_read %overlap[%zero, %zero], %padding : tensor<2x2xi32>, vector<2x2xi32>
  vector.print %all : vector<2x2xi32>
  return
}

// CHECK:       {{^}}( ( 1, 1 ), ( 0, 0 ) ){{$}}
