// A load from the result of bufferization.to_buffer becomes an extraction from the tensor, even if the buffer has been
// written since.
//
// Pass: canonicalize
// Symptom: wrong result
// Rule: MemRefOps.td, memref.load: it reads the element that the memref holds. By BufferizationOps.td, only a to_buffer
//   that is `read_only` promises that its buffer is not written.
// Debian: shows it
// Upstream: https://github.com/llvm/llvm-project/pull/172595 (confirmed)
//
// testbench case 1: mismatch: canonicalize: needs memref.load
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --canonicalize | mlir-opt --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

func.func @f(%cells: tensor<2xi32>, %at: index) -> i32 {
  %seven = arith.constant 7 : i32
  %buffer = bufferization.to_buffer %cells : tensor<2xi32> to memref<2xi32>
  memref.store %seven, %buffer[%at] : memref<2xi32>
  %read = memref.load %buffer[%at] : memref<2xi32>
  return %read : i32
}

func.func @main() {
  %x0 = arith.constant dense<[1, 2]> : tensor<2xi32>
  %x1 = arith.constant 1 : index
  %y = call @f(%x0, %x1) : (tensor<2xi32>, index) -> i32
  vector.print %y : i32
  return
}

// CHECK:       {{^}}7{{$}}
