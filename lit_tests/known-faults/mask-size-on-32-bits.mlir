// convert-vector-to-llvm narrows the size of vector.create_mask to i32, so 2^32 + 1 sets one lane and not all.
//
// Pass: convert-vector-to-llvm
// Symptom: wrong result
// Rule: VectorOps.td, vector.create_mask: a size beyond the dimension sets every lane. The option
//   force-32bit-vector-indices lets the pass take indices to fit in 32 bits, but upstream fixed this with the option
//   on.
// Debian: shows it
// Upstream: https://github.com/llvm/llvm-project/issues/113689,
//   https://github.com/llvm/llvm-project/pull/188782 (confirmed)
//
// XFAIL: *
// RUN: mlir-opt %s --convert-vector-to-llvm | mlir-opt --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

func.func @report(%size: index) {
  %mask = vector.create_mask %size : vector<3xi1>
  %lanes = arith.extui %mask : vector<3xi1> to vector<3xi32>
  vector.print %lanes : vector<3xi32>
  return
}

func.func @main() {
  %large = arith.constant 0x100000001 : index
  call @report(%large) : (index) -> ()
  return
}

// CHECK: {{^}}( 1, 1, 1 ){{$}}
