// With full tiles, promote gives an operand the whole tile's size even at the edge, and leaves the operands that it was
// not asked to promote as they were. It neither refuses that nor pads them, so on the last tile the shapes disagree,
// and the loop runs past the end of the output.
//
// Pass: transform-interpreter
// Symptom: undefined behaviour
// Rule: none. LinalgTransformOps.td, transform.structured.promote, does not say what full tiles mean for the operands
//   that it leaves alone.
// Debian: shows it
// Upstream: none known
//
// XFAIL: *
// RUN: testbench run %s -p transform-interpreter --entry main --interpret --check

func.func @negate(%from: memref<6xf32>, %to: memref<6xf32>) {
  linalg.negf ins(%from : memref<6xf32>) outs(%to : memref<6xf32>)
  return
}

func.func @main() {
  %first = arith.constant 0 : index
  %numbers = arith.constant dense<[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]> : vector<6xf32>
  %from = memref.alloca() : memref<6xf32>
  %to = memref.alloca() : memref<6xf32>
  vector.store %numbers, %from[%first] : memref<6xf32>, vector<6xf32>
  call @negate(%from, %to) : (memref<6xf32>, memref<6xf32>) -> ()
  %shown = vector.load %to[%first] : memref<6xf32>, vector<6xf32>
  vector.print %shown : vector<6xf32>
  return
}

module @schedule attributes {transform.with_named_sequence, sym_visibility = "private"} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %negation = transform.structured.match ops{["linalg.negf"]} in %root : (!transform.any_op) -> !transform.any_op
    %tile, %loop = transform.structured.tile_using_for %negation tile_sizes [4]
      : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    transform.structured.promote %tile {operands_to_promote = [0], use_full_tiles_by_default}
      : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}

// CHECK:       {{^}}( -1, -2, -3, -4, -5, -6 ){{$}}
