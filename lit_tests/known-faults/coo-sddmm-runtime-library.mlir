// SDDMM into a COO result loses row coordinates under the runtime library. A library with assertions aborts when they
// are read, and any other gives garbage.
//
// Pass: sparsification
// Symptom: wrong result
// Rule: SparseTensorAttrDefs.td, sparse_tensor.encoding: a singleton level has one coordinate for each entry of its
//   parent, so each value of a COO tensor has both a row and a column.
// Debian: shows it
// Upstream: none known
//
// testbench case 1: mismatch: check: needs output coo, reduction, runtime library, sparse output
//
// XFAIL: *
// RUN: mlir-opt %s --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

#S = #sparse_tensor.encoding<{map=(i,j)->(i:compressed(nonunique),j:singleton)}>
func.func @f(%a: tensor<2x4xf64,#S>, %b: tensor<2x2xf64>, %c: tensor<2x4xf64>) -> tensor<2x4xf64,#S> {
  %e = tensor.empty() : tensor<2x4xf64,#S>
  %r = linalg.generic {indexing_maps=[affine_map<(i,j,k)->(i,j)>,affine_map<(i,j,k)->(i,k)>,affine_map<(i,j,k)->(k,j)>,affine_map<(i,j,k)->(i,j)>], iterator_types=["parallel","parallel","reduction"]}
    ins(%a,%b,%c : tensor<2x4xf64,#S>,tensor<2x2xf64>,tensor<2x4xf64>) outs(%e : tensor<2x4xf64,#S>) {
  ^bb0(%x: f64, %y: f64, %z: f64, %o: f64):
    %p = arith.mulf %y, %z : f64
    %m = arith.mulf %x, %p : f64
    %s = arith.addf %o, %m : f64
    linalg.yield %s : f64
  } -> tensor<2x4xf64,#S>
  return %r : tensor<2x4xf64,#S>
}
func.func @main() {
  %d = arith.constant dense<[[1.0,2.0,3.0,4.0],[5.0,0.0,6.0,0.0]]> : tensor<2x4xf64>
  %a = sparse_tensor.convert %d : tensor<2x4xf64> to tensor<2x4xf64,#S>
  %b = arith.constant dense<1.0> : tensor<2x2xf64>
  %c = arith.constant dense<1.0> : tensor<2x4xf64>
  %r = call @f(%a,%b,%c) : (tensor<2x4xf64,#S>,tensor<2x2xf64>,tensor<2x4xf64>) -> tensor<2x4xf64,#S>
  sparse_tensor.print %r : tensor<2x4xf64,#S>
  return
}

// CHECK:       crd[0] : ( 0, 0, 0, 1, 0, 2, 0, 3, 1, 0, 1, 2
// CHECK-NEXT:  values : ( 2, 4, 6, 8, 10, 12
