// If the body of a linalg.generic does not read an output, the pass puts a tensor.empty in its place. It does so even
// if the indexing map reaches only a part of the output, here the diagonal, so the other elements are lost.
//
// Pass: linalg-fuse-elementwise-ops
// Symptom: undefined behaviour
// Rule: none. Bufferization keeps the elements that are not written, but the Linalg dialect's page calls an output
//   whose elements the body does not use "shape-only".
// Debian: shows it
// Upstream: none known
//
// testbench case 1: mismatch: linalg-fuse-elementwise-ops: needs linalg.generic
// testbench case 1: mismatch: linalg-fuse-elementwise-ops: needs index arithmetic, linalg.generic
// testbench case 1: mismatch: linalg-fuse-elementwise-ops: needs index arithmetic, linalg.generic, tensor.extract
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: testbench run %s -p linalg-fuse-elementwise-ops --entry main --interpret --check

func.func @f(%table: tensor<2x2xi32>, %value: i32) -> tensor<2x2xi32> {
  %marked = linalg.generic {indexing_maps = [affine_map<(i) -> (i, i)>], iterator_types = ["parallel"]}
      outs(%table : tensor<2x2xi32>) {
  ^bb0(%old: i32):
    linalg.yield %value : i32
  } -> tensor<2x2xi32>
  return %marked : tensor<2x2xi32>
}

func.func @main() {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %nine = arith.constant 9 : i32
  %table = arith.constant dense<[[1, 2], [3, 4]]> : tensor<2x2xi32>
  %marked = call @f(%table, %nine) : (tensor<2x2xi32>, i32) -> tensor<2x2xi32>
  %corner = tensor.extract %marked[%zero, %one] : tensor<2x2xi32>
  vector.print %corner : i32
  return
}

// CHECK:       {{^}}2{{$}}
