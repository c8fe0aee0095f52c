// In a sum of operands that not every loop indexes, a loop with a single condition emits the code of several cases, one
// after another. Terms are then added or inserted twice. Without the factor, the same kernel crashes the compiler.
//
// Pass: sparsification
// Symptom: wrong result
// Rule: SparseTensorAttrDefs.td, sparse_tensor.encoding: an encoding chooses how a tensor is stored, and the kernel is
//   written without regard to it. So the result must be the one that dense tensors give.
// Debian: shows it
// Upstream: none known
//
// testbench case 1: mismatch: check: needs reduction, scaled, several sparse inputs, sum of operands
// testbench case 1: crash: run: false && "duplicate insertion"
// testbench case 1: crash: sparsification: SIGSEGV (Segmentation fault) in TrivialIterator::derefImpl
// testbench case 1: crash: sparsification: SIGSEGV (Segmentation fault) in TrivialIterator::locateImpl
//
// XFAIL: *
// RUN: mlir-opt %s --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

#Cube = #sparse_tensor.encoding<{ map = (i, j, k) -> (i : dense, j : compressed, k : dense) }>
#Vector = #sparse_tensor.encoding<{ map = (j) -> (j : compressed) }>

func.func @main() {
  %tens = arith.constant dense<[[0, 0], [0, 10]]> : tensor<2x2xi32>
  %ones = arith.constant dense<1> : tensor<2x2x2xi32>
  %none = arith.constant dense<0> : tensor<2xi32>
  %start = arith.constant dense<0> : tensor<i32>
  %factor = arith.constant 2 : i32
  %b = sparse_tensor.convert %ones : tensor<2x2x2xi32> to tensor<2x2x2xi32, #Cube>
  %c = sparse_tensor.convert %none : tensor<2xi32> to tensor<2xi32, #Vector>
  %sum = linalg.generic {
      indexing_maps = [affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (i, j, k)>,
                       affine_map<(i, j, k) -> (j)>, affine_map<(i, j, k) -> ()>],
      iterator_types = ["reduction", "reduction", "reduction"]}
      ins(%tens, %b, %c : tensor<2x2xi32>, tensor<2x2x2xi32, #Cube>, tensor<2xi32, #Vector>) outs(%start : tensor<i32>) {
  ^bb0(%x: i32, %y: i32, %z: i32, %so_far: i32):
    %both = arith.addi %x, %y : i32
    %scaled = arith.muli %z, %factor : i32
    %all = arith.addi %both, %scaled : i32
    %r = arith.addi %so_far, %all : i32
    linalg.yield %r : i32
  } -> tensor<i32>
  %total = tensor.extract %sum[] : tensor<i32>
  vector.print %total : i32
  return
}

// CHECK:       {{^}}28{{$}}
