// The pass asks only whether an operation touches memory, and not whether it may be speculated. So a division by zero
// that never ran now does. Upstream's fix for stores goes on hoisting these.
//
// Pass: affine-loop-invariant-code-motion
// Symptom: crash of the compiled code
// Rule: ArithOps.td, arith.divui: a zero divisor is undefined behaviour. By SideEffectInterfaces.h, Speculatability,
//   such an operation may not be run where the source does not run it.
// Debian: shows it
// Upstream: none known
//
// testbench case 1: mismatch: affine-loop-invariant-code-motion: needs affine.for, an empty loop, an undefined result, arith.divui
// testbench case 1: mismatch: affine-loop-invariant-code-motion: needs affine.for, an empty loop, an undefined result, arith.divsi
// testbench case 1: mismatch: affine-loop-invariant-code-motion: needs affine.for, an empty loop, an undefined result, arith.remsi
// testbench case 1: mismatch: affine-loop-invariant-code-motion: needs affine.for, an empty loop, an undefined result, arith.remui
// testbench case 1: mismatch: affine-loop-invariant-code-motion: needs affine.for, an empty loop, an undefined result, arith.ceildivui
// testbench case 1: mismatch: affine-loop-invariant-code-motion: needs a variable bound, affine.for, an empty loop, an undefined result, arith.remui
//
// XFAIL: *
// RUN: mlir-opt %s --affine-loop-invariant-code-motion | mlir-opt --lower-affine --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

func.func @f(%trips: index, %divisor: i32) -> i32 {
  %hundred = arith.constant 100 : i32
  %r = affine.for %i = 0 to %trips iter_args(%last = %hundred) -> i32 {
    %quotient = arith.divui %hundred, %divisor : i32
    affine.yield %quotient : i32
  }
  return %r : i32
}

func.func @main() {
  %x0 = arith.constant 0 : index
  %x1 = arith.constant 0 : i32
  %y = call @f(%x0, %x1) : (index, i32) -> i32
  vector.print %y : i32
  return
}

// CHECK:       {{^}}100{{$}}
