// sparse_tensor.iterate declares its control flow, but its sparse_tensor.yield does not say that it passes values on.
// So a dataflow analysis sees only the initial values, and a count of the stored entries is taken to be zero.
//
// Pass: int-range-optimizations
// Symptom: wrong result
// Rule: SparseTensorOps.td, sparse_tensor.iterate: the results are the final values of the loop-carried variables.
// Debian: shows it
// Upstream: none known
//
// testbench case 1: mismatch: arith-int-range-narrowing: needs arith.index_cast, arith.index_castui, arith.muli, int-bitwidths-supported, sparse_tensor.extract_iteration_space, sparse_tensor.iterate
// testbench case 1: mismatch: arith-int-range-narrowing: needs arith.shli, int-bitwidths-supported, sparse_tensor.extract_iteration_space, sparse_tensor.iterate
// testbench case 1: mismatch: arith-int-range-narrowing: needs arith.index_cast, arith.index_castui, arith.subi, int-bitwidths-supported, sparse_tensor.extract_iteration_space, sparse_tensor.iterate
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --int-range-optimizations | mlir-opt --lower-sparse-iteration-to-scf --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

#sparse = #sparse_tensor.encoding<{ map = (i) -> (i : compressed) }>

func.func @f(%entries: tensor<4xf32, #sparse>) -> index {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %space = sparse_tensor.extract_iteration_space %entries lvls = 0
      : tensor<4xf32, #sparse> -> !sparse_tensor.iter_space<#sparse, lvls = 0>
  %stored = sparse_tensor.iterate %entry in %space iter_args(%count = %zero)
      : !sparse_tensor.iter_space<#sparse, lvls = 0> -> index {
    %next = arith.addi %count, %one : index
    sparse_tensor.yield %next : index
  }
  return %stored : index
}

func.func @main() {
  %dense = arith.constant dense<[1.0, 0.0, 2.0, 3.0]> : tensor<4xf32>
  %entries = sparse_tensor.convert %dense : tensor<4xf32> to tensor<4xf32, #sparse>
  %y = call @f(%entries) : (tensor<4xf32, #sparse>) -> index
  vector.print %y : index
  return
}

// CHECK:       {{^}}3{{$}}
