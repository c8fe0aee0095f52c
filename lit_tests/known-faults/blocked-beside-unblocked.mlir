// A blocked operand splits the loops, so that a compressed level of another operand is indexed by a sum of two of them.
// Where a third loop lies between those two, the product loses entries. It is right if that level is dense.
//
// Pass: sparsification
// Symptom: wrong result
// Rule: SparseTensorAttrDefs.td, sparse_tensor.encoding: an encoding chooses how a tensor is stored, and the kernel is
//   written without regard to it. So the result must be the one that dense tensors give.
// Debian: shows it
// Upstream: none known
//
// testbench case 1: mismatch: check: needs dynamic shapes, input blocks, several sparse inputs
//
// XFAIL: *
// RUN: mlir-opt %s --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

#Rows = #sparse_tensor.encoding<{ map = (i, j, k) -> (i : dense, j : dense, k : compressed) }>
#Blocks = #sparse_tensor.encoding<{
  map = (i, k) -> (i floordiv 2 : dense, k floordiv 2 : dense, i mod 2 : dense, k mod 2 : dense) }>
#same = affine_map<(i, j, k) -> (i, j, k)>

func.func @main() {
  %numbers = arith.constant dense<[[[0, 0], [4, 0]], [[0, 1], [2, 3]]]> : tensor<2x2x2xi32>
  %ones = arith.constant dense<1> : tensor<2x2xi32>
  %a = sparse_tensor.convert %numbers : tensor<2x2x2xi32> to tensor<?x?x?xi32, #Rows>
  %b = sparse_tensor.convert %ones : tensor<2x2xi32> to tensor<?x?xi32, #Blocks>
  %into = tensor.cast %numbers : tensor<2x2x2xi32> to tensor<?x?x?xi32>
  %product = linalg.generic {indexing_maps = [#same, affine_map<(i, j, k) -> (i, k)>, #same],
                             iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%a, %b : tensor<?x?x?xi32, #Rows>, tensor<?x?xi32, #Blocks>) outs(%into : tensor<?x?x?xi32>) {
  ^bb0(%x: i32, %y: i32, %old: i32):
    %r = arith.muli %x, %y : i32
    linalg.yield %r : i32
  } -> tensor<?x?x?xi32>
  %zero = arith.constant 0 : index
  %padding = arith.constant 0 : i32
  %all = vector.transfer_read %product[%zero, %zero, %zero], %padding : tensor<?x?x?xi32>, vector<2x2x2xi32>
  vector.print %all : vector<2x2x2xi32>
  return
}

// CHECK:       {{^}}( ( ( 0, 0 ), ( 4, 0 ) ), ( ( 0, 1 ), ( 2, 3 ) ) ){{$}}
