// hoist_pad makes the inner loop carry the padded tile of the accumulator. Afterwards it cuts the padding off at the
// offset that the tile had in the whole tensor, where it should cut at zero. So each tile but the first is read out of
// bounds. Upstream's own test @pad_and_hoist_init is compiled this way, and passes.
//
// Pass: transform-interpreter
// Symptom: undefined behaviour
// Rule: LinalgTransformOps.td, transform.structured.hoist_pad: it moves a tensor.pad out of loops, or else fails. It
//   sets no condition on the offset of the tile.
// Debian: shows it
// Upstream: none known
//
// XFAIL: *
// RUN: testbench run %s -p transform-interpreter --entry main --interpret --check

func.func @add_row_sums(%rows: tensor<3x4xi32>, %totals: tensor<3xi32>) -> tensor<3xi32> {
  %sums = linalg.generic {
      indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>],
      iterator_types = ["parallel", "reduction"]}
      ins(%rows : tensor<3x4xi32>) outs(%totals : tensor<3xi32>) {
  ^bb0(%next: i32, %so_far: i32):
    %sum = arith.addi %so_far, %next : i32
    linalg.yield %sum : i32
  } -> tensor<3xi32>
  return %sums : tensor<3xi32>
}

func.func @main() {
  %rows = arith.constant dense<[[1, 2, 3, 4], [5, 6, 7, 8], [9, 10, 11, 12]]> : tensor<3x4xi32>
  %totals = arith.constant dense<[100, 200, 300]> : tensor<3xi32>
  %sums = call @add_row_sums(%rows, %totals) : (tensor<3x4xi32>, tensor<3xi32>) -> tensor<3xi32>
  %first = arith.constant 0 : index
  %zero = arith.constant 0 : i32
  %shown = vector.transfer_read %sums[%first], %zero : tensor<3xi32>, vector<3xi32>
  vector.print %shown : vector<3xi32>
  return
}

module @schedule attributes {transform.with_named_sequence, sym_visibility = "private"} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %sum = transform.structured.match ops{["linalg.generic"]} in %root : (!transform.any_op) -> !transform.any_op
    %tile, %over_rows, %over_columns = transform.structured.tile_using_for %sum tile_sizes [2, 2]
      : (!transform.any_op) -> (!transform.any_op, !transform.any_op, !transform.any_op)
    %padded, %pads, %copies = transform.structured.pad %tile
      {padding_dimensions = [0], padding_values = [0 : i32, 0 : i32], copy_back_op = "none"}
      : (!transform.any_op) -> (!transform.any_op, !transform.any_op, !transform.any_op)
    %accumulator = transform.get_producer_of_operand %padded[1] : (!transform.any_op) -> !transform.any_op
    transform.apply_licm to %over_columns : !transform.any_op
    transform.structured.hoist_pad %accumulator by 1 loops : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}

// CHECK:       {{^}}( 110, 226, 342 ){{$}}
