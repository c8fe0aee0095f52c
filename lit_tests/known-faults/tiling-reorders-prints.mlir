// isTilingValid looks only at affine loads and stores. So tiling reorders a nest's calls, prints and other effects.
//
// Pass: affine-loop-tile
// Symptom: wrong result
// Rule: AffineOps.td, affine.for: it iterates from the lower bound to the upper one. The pass's summary does not ask
//   that the affine accesses be a nest's only effects.
// Debian: shows it
// Upstream: none known
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --affine-loop-tile=tile-size=2 | mlir-opt --lower-affine --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

func.func @main() {
  affine.for %row = 0 to 2 {
    affine.for %column = 0 to 3 {
      %place = affine.apply affine_map<(r, c) -> (r * 3 + c)>(%row, %column)
      vector.print %place : index
    }
  }
  return
}

// CHECK:       {{^}}0{{$}}
// CHECK-NEXT:  {{^}}1{{$}}
// CHECK-NEXT:  {{^}}2{{$}}
// CHECK-NEXT:  {{^}}3{{$}}
// CHECK-NEXT:  {{^}}4{{$}}
// CHECK-NEXT:  {{^}}5{{$}}
