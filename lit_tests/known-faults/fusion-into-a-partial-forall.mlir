// fuse_into_containing_op moves the producer of a `shared_outs` into the loop, and starts the loop from the producer's
// destination instead. It does not check that the loop writes every element, so the others never get the producer's
// value. Here the odd elements are not squared.
//
// Pass: transform-interpreter
// Symptom: wrong result
// Rule: TensorOps.td, tensor.parallel_insert_slice: an element that no iteration inserts keeps the value that it has in
//   the original tensor. The description of fuse_into_containing_op does not ask for a loop that inserts them all.
// Debian: shows it
// Upstream: none known
//
// XFAIL: *
// RUN: mlir-opt %s --transform-interpreter | mlir-opt --symbol-dce --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

func.func @square_and_mark_even(%x: tensor<4xi32>, %into: tensor<4xi32>) -> tensor<4xi32> {
  %mark = arith.constant dense<100> : tensor<1xi32>
  %squares = linalg.mul ins(%x, %x : tensor<4xi32>, tensor<4xi32>) outs(%into : tensor<4xi32>) -> tensor<4xi32>
  %marked = scf.forall (%i) = (0) to (4) step (2) shared_outs(%all = %squares) -> tensor<4xi32> {
    %old = tensor.extract_slice %all[%i] [1] [1] : tensor<4xi32> to tensor<1xi32>
    %new = linalg.add ins(%old, %mark : tensor<1xi32>, tensor<1xi32>) outs(%old : tensor<1xi32>) -> tensor<1xi32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %new into %all[%i] [1] [1] : tensor<1xi32> into tensor<4xi32>
    }
  }
  return %marked : tensor<4xi32>
}

func.func @main() {
  %x = arith.constant dense<[2, 3, 4, 5]> : tensor<4xi32>
  %first = arith.constant 0 : index
  %zero = arith.constant 0 : i32
  %into = tensor.splat %zero : tensor<4xi32>
  %y = call @square_and_mark_even(%x, %into) : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi32>
  %shown = vector.transfer_read %y[%first], %zero : tensor<4xi32>, vector<4xi32>
  vector.print %shown : vector<4xi32>
  return
}

module @schedule attributes {transform.with_named_sequence, sym_visibility = "private"} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %producer = transform.structured.match ops{["linalg.mul"]} in %root : (!transform.any_op) -> !transform.any_op
    %loop = transform.structured.match ops{["scf.forall"]} in %root : (!transform.any_op) -> !transform.any_op
    transform.structured.fuse_into_containing_op %producer into %loop
      : (!transform.any_op, !transform.any_op) -> (!transform.any_op, !transform.any_op)
    transform.yield
  }
}

// CHECK:       {{^}}( 104, 9, 116, 25 ){{$}}
