// A transfer inside a vector.mask may have a mask of its own. The lowering gives it the outer mask in place of that
// one, and not the conjunction of the two, so it writes lanes that its own mask leaves out.
//
// Pass: lower-vector-mask
// Symptom: wrong result
// Rule: VectorOps.td, vector.transfer_write: elements whose mask is 0 are masked out.
// Debian: shows it
// Upstream: https://github.com/llvm/llvm-project/issues/225244
//
// testbench case 1: mismatch: lower-vector-mask: needs vector.mask
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --lower-vector-mask | mlir-opt --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

func.func @f(%outer: vector<4xi1>, %inner: vector<4xi1>) -> vector<4xi32> {
  %start = arith.constant 0 : index
  %zeros = arith.constant dense<0> : vector<4xi32>
  %nines = arith.constant dense<9> : vector<4xi32>
  %cells = memref.alloca() : memref<4xi32>
  vector.store %zeros, %cells[%start] : memref<4xi32>, vector<4xi32>
  vector.mask %outer {
    vector.transfer_write %nines, %cells[%start], %inner {in_bounds = [true]} : vector<4xi32>, memref<4xi32>
  } : vector<4xi1>
  %held = vector.load %cells[%start] : memref<4xi32>, vector<4xi32>
  return %held : vector<4xi32>
}

func.func @main() {
  %x0 = arith.constant dense<[true, true, false, false]> : vector<4xi1>
  %x1 = arith.constant dense<[true, false, true, false]> : vector<4xi1>
  %y = call @f(%x0, %x1) : (vector<4xi1>, vector<4xi1>) -> vector<4xi32>
  vector.print %y : vector<4xi32>
  return
}

// CHECK:       {{^}}( 9, 0, 0, 0 ){{$}}
