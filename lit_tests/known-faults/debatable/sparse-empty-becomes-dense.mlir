// The sparsifier takes a sparse tensor.empty to have no entries, so a kernel that adds to it starts from zero. When the
// kernel's result is converted to dense, pre-sparsification-rewrite drops the conversion and gives the tensor.empty the
// dense type. Nothing fills that one, so the sums start from whatever the memory held.
//
// Pass: pre-sparsification-rewrite
// Symptom: undefined behaviour
// Rule: none. TensorOps.td, tensor.empty, leaves the contents unspecified and makes no exception for a sparse one. Only
//   the examples in SparseTensorOps.td count on one having no entries.
// Debian: shows it
// Upstream: none known
//
// XFAIL: *
// RUN: testbench run %s -p pre-sparsification-rewrite --entry main --interpret --check

#Rows = #sparse_tensor.encoding<{ map = (i, j) -> (i : compressed, j : compressed) }>
#List = #sparse_tensor.encoding<{ map = (i) -> (i : compressed) }>

func.func @row_sums(%rows: tensor<3x5xi32, #Rows>) -> tensor<3xi32> {
  %none = tensor.empty() : tensor<3xi32, #List>
  %sums = linalg.generic {
      indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>],
      iterator_types = ["parallel", "reduction"]}
      ins(%rows : tensor<3x5xi32, #Rows>) outs(%none : tensor<3xi32, #List>) {
  ^bb0(%next: i32, %so_far: i32):
    %sum = arith.addi %so_far, %next : i32
    linalg.yield %sum : i32
  } -> tensor<3xi32, #List>
  %dense = sparse_tensor.convert %sums : tensor<3xi32, #List> to tensor<3xi32>
  return %dense : tensor<3xi32>
}

func.func @main() {
  %numbers = arith.constant dense<[[0, 2, 0, 0, 3], [0, 0, 0, 0, 0], [7, 0, 0, 1, 0]]> : tensor<3x5xi32>
  %rows = sparse_tensor.convert %numbers : tensor<3x5xi32> to tensor<3x5xi32, #Rows>
  %sums = call @row_sums(%rows) : (tensor<3x5xi32, #Rows>) -> tensor<3xi32>
  %first = arith.constant 0 : index
  %zero = arith.constant 0 : i32
  %shown = vector.transfer_read %sums[%first], %zero : tensor<3xi32>, vector<3xi32>
  vector.print %shown : vector<3xi32>
  return
}

// CHECK:       {{^}}( 5, 0, 8 ){{$}}
