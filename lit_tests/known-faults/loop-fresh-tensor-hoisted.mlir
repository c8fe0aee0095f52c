// A tensor that each trip of a loop builds and then writes is hoisted out of the loop, so the trips share one buffer.
// Here the sum is 205 and not 15.
//
// Pass: sparsifier
// Symptom: wrong result
// Rule: TensorOps.td, tensor.insert: the result is a copy of the destination with one element changed, so a later trip
//   cannot see the change in the tensor that it builds.
// Debian: shows it
// Upstream: https://github.com/llvm/llvm-project/issues/218091
//
// XFAIL: *
// RUN: mlir-opt %s --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

func.func @tally(%seed: i32, %trips: index, %slot: index) -> i32 {
  %lo = arith.constant 0 : index
  %one = arith.constant 1 : index
  %zero = arith.constant 0 : i32
  %mark = arith.constant 100 : i32
  %sum = scf.for %n = %lo to %trips step %one iter_args(%s = %zero) -> i32 {
    %fresh = tensor.from_elements %seed, %seed, %seed : tensor<3xi32>
    %prev = arith.muli %n, %slot : index
    %old = tensor.extract %fresh[%prev] : tensor<3xi32>
    %marked = tensor.insert %mark into %fresh[%n] : tensor<3xi32>
    %back = tensor.extract %marked[%n] : tensor<3xi32>
    %nil = arith.subi %back, %mark : i32
    %add = arith.addi %old, %nil : i32
    %next = arith.addi %s, %add : i32
    scf.yield %next : i32
  }
  return %sum : i32
}
func.func @main() {
  %seed = arith.constant 5 : i32
  %trips = arith.constant 3 : index
  %slot = arith.constant 0 : index
  %got = call @tally(%seed, %trips, %slot) : (i32, index, index) -> i32
  vector.print %got : i32
  return
}

// CHECK:       {{^}}15{{$}}
