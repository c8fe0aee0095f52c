// A contraction of i1 values with arith.muli and arith.addi becomes a linalg.matmul, which accumulates i1 values with
// arith.ori. A sum modulo 2 turns into a disjunction.
//
// Pass: linalg-specialize-generic-ops
// Upstream: https://github.com/llvm/llvm-project/issues/198235

func.func @parity(%left: tensor<2x4xi1>, %right: tensor<4x5xi1>, %start: tensor<2x5xi1>) -> tensor<2x5xi1> {
  %result = linalg.generic {
    indexing_maps = [
      affine_map<(row, col, k) -> (row, k)>,
      affine_map<(row, col, k) -> (k, col)>,
      affine_map<(row, col, k) -> (row, col)>
    ],
    iterator_types = ["parallel", "parallel", "reduction"]
  } ins(%left, %right : tensor<2x4xi1>, tensor<4x5xi1>) outs(%start : tensor<2x5xi1>) {
  ^cell(%x: i1, %y: i1, %sum: i1):
    %term = arith.muli %x, %y : i1
    %more = arith.addi %sum, %term : i1
    linalg.yield %more : i1
  } -> tensor<2x5xi1>
  return %result : tensor<2x5xi1>
}
