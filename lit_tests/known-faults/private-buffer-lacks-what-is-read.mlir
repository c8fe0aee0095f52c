// Fusion sizes a private buffer for what the slice stores, and sends every load of the fused nest to it. A load of an
// element that the slice does not store is then out of bounds.
//
// Pass: affine-loop-fusion
// Symptom: undefined behaviour
// Rule: AffineOps.td, affine.load: it reads the element at its indices, which are in bounds in the source. The pass's
//   description does not ask that the producer write all that the consumer reads.
// Debian: shows it
// Upstream: https://github.com/llvm/llvm-project/issues/212039, https://github.com/llvm/llvm-project/pull/212080
//
// testbench case 1: mismatch: affine-loop-fusion: needs affine.for, affine.load, affine.store, an undefined result, index arithmetic
// testbench case 1: mismatch: affine-loop-fusion: needs affine.for, affine.load, affine.store, an undefined result
// testbench case 1: mismatch: affine-loop-fusion: needs a lower bound, affine.for, affine.load, affine.store, an undefined result
// testbench case 1: mismatch: affine-loop-fusion: needs a lower bound, affine.for, affine.load, affine.store, an undefined result, index arithmetic
// testbench case 1: mismatch: affine-loop-fusion: needs a divided index, affine.for, affine.load, affine.store, an undefined result
// testbench case 1: mismatch: affine-loop-fusion: needs affine.for, affine.load, affine.vector_store, an undefined result, index arithmetic
// testbench case 1: mismatch: affine-loop-fusion: needs a divided index, affine.for, affine.load, affine.vector_store, an undefined result
// testbench case 1: mismatch: affine-loop-fusion: needs a lower bound, affine.for, affine.load, affine.vector_store, an undefined result, index arithmetic
// testbench case 1: mismatch: affine-loop-fusion: needs a lower bound, affine.for, affine.load, affine.store, an undefined result, maximal
// testbench case 1: mismatch: affine-loop-fusion: needs affine.for, an undefined result, index arithmetic
// testbench case 1: mismatch: affine-loop-fusion: needs affine.for, affine.store, affine.vector_load, an undefined result, index arithmetic
// testbench case 1: mismatch: affine-loop-fusion: needs a step, affine.for, affine.vector_load, affine.vector_store, an undefined result, index arithmetic
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: testbench run %s -p affine-loop-fusion --entry main --interpret --check

func.func @f(%cells: memref<8xi32>, %window: memref<4xi32>) {
  %nine = arith.constant 9 : i32
  affine.for %i = 0 to 5 {
    affine.store %nine, %cells[%i] : memref<8xi32>
  }
  affine.for %i = 4 to 8 {
    %x = affine.load %cells[%i] : memref<8xi32>
    affine.store %x, %window[%i - 4] : memref<4xi32>
  }
  return
}

memref.global "private" @cells : memref<8xi32> = dense<[1, 2, 3, 4, 5, 6, 7, 8]>
memref.global "private" @window : memref<4xi32> = dense<[0, 0, 0, 0]>

func.func @main() {
  %cells = memref.get_global @cells : memref<8xi32>
  %window = memref.get_global @window : memref<4xi32>
  call @f(%cells, %window) : (memref<8xi32>, memref<4xi32>) -> ()
  %shown = affine.vector_load %window[0] : memref<4xi32>, vector<4xi32>
  vector.print %shown : vector<4xi32>
  return
}

// CHECK:       {{^}}( 9, 6, 7, 8 ){{$}}
