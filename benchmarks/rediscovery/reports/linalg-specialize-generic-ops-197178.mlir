// The match for a contraction looks through any unary operation without side effects in the body, not only casts. The
// linalg.generic becomes a linalg.matmul, and the unary operation is lost.
//
// Pass: linalg-specialize-generic-ops
// Upstream: https://github.com/llvm/llvm-project/issues/197178
// Found as: mismatch: linalg-specialize-generic-ops: needs linalg.generic, math.exp2

func.func @magnitudes(%left: tensor<2x4xi32>, %right: tensor<4x5xi32>, %start: tensor<2x5xi32>) -> tensor<2x5xi32> {
  %result = linalg.generic {
    indexing_maps = [
      affine_map<(row, col, k) -> (row, k)>,
      affine_map<(row, col, k) -> (k, col)>,
      affine_map<(row, col, k) -> (row, col)>
    ],
    iterator_types = ["parallel", "parallel", "reduction"]
  } ins(%left, %right : tensor<2x4xi32>, tensor<4x5xi32>) outs(%start : tensor<2x5xi32>) {
  ^cell(%x: i32, %y: i32, %sum: i32):
    %term = arith.muli %x, %y : i32
    %size = math.absi %term : i32
    %more = arith.addi %sum, %size : i32
    linalg.yield %more : i32
  } -> tensor<2x5xi32>
  return %result : tensor<2x5xi32>
}
