// checkMemrefAccessDependence takes two memrefs that are different values to share no memory. So a loop whose trips
// depend on each other through a view is made parallel. Arguments that overlap do the same.
//
// Pass: affine-parallelize
// Symptom: undefined behaviour
// Rule: AffineAnalysis.h, isLoopMemoryParallel: it is true for a loop that has no memory dependences which prevent
//   parallelization. By MemRefOps.td, a memref.subview is a view of its source's memory.
// Debian: shows it
// Upstream: https://github.com/llvm/llvm-project/pull/197081
//
// testbench case 1: mismatch: affine-parallelize: needs affine.for, an undefined result
// testbench case 1: mismatch: affine-parallelize: needs a variable bound, affine.for, an undefined result
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: testbench run %s -p affine-parallelize --entry main --interpret --check

func.func @f(%cells: memref<5xi32>) {
  %tail = memref.subview %cells[1] [4] [1] : memref<5xi32> to memref<4xi32, strided<[1], offset: 1>>
  affine.for %i = 0 to 4 {
    %x = affine.load %cells[%i] : memref<5xi32>
    affine.store %x, %tail[%i] : memref<4xi32, strided<[1], offset: 1>>
  }
  return
}

memref.global "private" @cells : memref<5xi32> = dense<[1, 2, 3, 4, 5]>

func.func @main() {
  %cells = memref.get_global @cells : memref<5xi32>
  call @f(%cells) : (memref<5xi32>) -> ()
  %last = affine.load %cells[4] : memref<5xi32>
  vector.print %last : i32
  return
}

// CHECK:       {{^}}1{{$}}
