// One-shot bufferization lets an iteration of scf.forall compute in place in any slice of its `shared_outs`, even one
// that the iteration does not insert. That slice is then overwritten in the result, where it should keep its value.
// Here the odd elements become 100 too.
//
// Pass: one-shot-bufferize
// Symptom: wrong result
// Rule: TensorOps.td, tensor.parallel_insert_slice: an element that no iteration inserts keeps the value that it has in
//   the original tensor.
// Debian: shows it
// Upstream: none known
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --one-shot-bufferize=bufferize-function-boundaries | mlir-opt --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

func.func @mark_even(%x: tensor<4xi32>) -> tensor<4xi32> {
  %mark = arith.constant 100 : i32
  %marked = scf.forall (%i) = (0) to (4) step (2) shared_outs(%all = %x) -> tensor<4xi32> {
    %next = affine.apply affine_map<(i) -> (i + 1)>(%i)
    %scratch = tensor.extract_slice %all[%next] [1] [1] : tensor<4xi32> to tensor<1xi32>
    %new = linalg.fill ins(%mark : i32) outs(%scratch : tensor<1xi32>) -> tensor<1xi32>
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
  %y = call @mark_even(%x) : (tensor<4xi32>) -> tensor<4xi32>
  %shown = vector.transfer_read %y[%first], %zero : tensor<4xi32>, vector<4xi32>
  vector.print %shown : vector<4xi32>
  return
}

// CHECK:       {{^}}( 100, 3, 100, 5 ){{$}}
