// The region to copy covers every value that an index might have, and is not cut to the memref's shape. So the copy
// reads past the end of a memref that the source stays inside.
//
// Pass: affine-data-copy-generate
// Symptom: undefined behaviour
// Rule: AffineOps.td, affine.load: it reads an element of the memref. By MemRefOps.td, memref.load, to which it lowers,
//   the indices must be in bounds.
// Debian: shows it
// Upstream: none known
//
// testbench case 1: mismatch: affine-data-copy-generate: needs a divided index, affine.load, an undefined result
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: testbench run %s -p affine-data-copy-generate --entry main --interpret --check

func.func @f(%cells: memref<3xi32>, %n: index) -> i32 {
  %x = affine.load %cells[symbol(%n) mod 4] : memref<3xi32>
  return %x : i32
}

memref.global "private" @cells : memref<3xi32> = dense<[10, 20, 30]>

func.func @main() {
  %cells = memref.get_global @cells : memref<3xi32>
  %n = arith.constant 5 : index
  %x = call @f(%cells, %n) : (memref<3xi32>, index) -> i32
  vector.print %x : i32
  return
}

// CHECK:       {{^}}20{{$}}
