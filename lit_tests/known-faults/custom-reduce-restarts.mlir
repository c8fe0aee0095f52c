// Where the innermost loop is reduced, sparse_tensor.reduce starts from its identity and not from the output. So it
// drops the partial results of an outer reduced loop, and what the output held, as in SDDMM on CSC and BSR. Here a sum
// of 1, 2, 10 and 20 comes out as 30.
//
// Pass: sparsification
// Symptom: wrong result
// Rule: SparseTensorOps.td, sparse_tensor.reduce: every stored value goes into the result. It does not say whether what
//   the output held at first does, so this test starts from zero.
// Debian: shows it
// Upstream: none known
//
// testbench case 1: mismatch: check: needs reduce, reduction
// testbench case 1: mismatch: check: needs binary, reduction
// testbench case 1: mismatch: check: needs reduction, unary
//
// XFAIL: *
// RUN: mlir-opt %s --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

#Sparse = #sparse_tensor.encoding<{ map = (i, j, k) -> (i : compressed, j : compressed, k : compressed) }>

func.func @main() {
  %numbers = arith.constant dense<[[[1, 2]], [[10, 20]]]> : tensor<2x1x2xi32>
  %zeros = arith.constant dense<0> : tensor<1xi32>
  %identity = arith.constant 0 : i32
  %a = sparse_tensor.convert %numbers : tensor<2x1x2xi32> to tensor<2x1x2xi32, #Sparse>
  %sum = linalg.generic {indexing_maps = [affine_map<(i, j, k) -> (i, j, k)>, affine_map<(i, j, k) -> (j)>],
                         iterator_types = ["reduction", "parallel", "reduction"]}
      ins(%a : tensor<2x1x2xi32, #Sparse>) outs(%zeros : tensor<1xi32>) {
  ^bb0(%x: i32, %so_far: i32):
    %r = sparse_tensor.reduce %so_far, %x, %identity : i32 {
    ^bb0(%p: i32, %q: i32):
      %added = arith.addi %p, %q : i32
      sparse_tensor.yield %added : i32
    }
    linalg.yield %r : i32
  } -> tensor<1xi32>
  %first = arith.constant 0 : index
  %total = tensor.extract %sum[%first] : tensor<1xi32>
  vector.print %total : i32
  return
}

// CHECK:       {{^}}33{{$}}
