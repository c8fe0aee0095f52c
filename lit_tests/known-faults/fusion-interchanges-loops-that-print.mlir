// Before it looks for a producer, the pass moves the parallel loops of each nest outwards. sinkSequentialLoops judges
// that by the affine accesses alone, so it reorders calls, prints and other effects, even where nothing is fused.
//
// Pass: affine-loop-fusion
// Symptom: wrong result
// Rule: AffineOps.td, affine.for: it iterates from the lower bound to the upper one. The pass's description does not
//   ask that the affine accesses be a nest's only effects.
// Debian: shows it
// Upstream: https://github.com/llvm/llvm-project/pull/213413
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --affine-loop-fusion | mlir-opt --lower-affine --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

func.func @main() {
  %latest = memref.alloca() : memref<2xindex>
  // The pass looks only at a block that has two loops.
  affine.for %i = 0 to 1 {
  }
  affine.for %row = 0 to 2 {
    affine.for %column = 0 to 2 {
      %place = affine.apply affine_map<(i, j) -> (i * 2 + j)>(%row, %column)
      affine.store %place, %latest[%column] : memref<2xindex>
      vector.print %place : index
    }
  }
  return
}

// CHECK:       {{^}}0{{$}}
// CHECK-NEXT:  {{^}}1{{$}}
// CHECK-NEXT:  {{^}}2{{$}}
// CHECK-NEXT:  {{^}}3{{$}}
