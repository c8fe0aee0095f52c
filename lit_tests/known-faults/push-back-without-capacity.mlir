// sparse-buffer-rewrite makes room in a full buffer by doubling its capacity. Twice zero is zero, so a push_back onto a
// buffer of no elements stores out of bounds.
//
// Pass: sparse-buffer-rewrite
// Symptom: undefined behaviour
// Rule: SparseTensorOps.td, sparse_tensor.push_back: without `inbounds`, a full buffer grows before the value is
//   stored. It asks for no least capacity.
// Debian: shows it
// Upstream: none known
//
// XFAIL: *
// RUN: testbench run %s -p sparse-buffer-rewrite --entry main --interpret --check

func.func @main() {
  %item = arith.constant 17 : i32
  %zero = arith.constant 0 : index
  %nothing = memref.alloc(%zero) : memref<?xi32>
  %list, %length = sparse_tensor.push_back %zero, %nothing, %item : index, memref<?xi32>, i32
  %first = memref.load %list[%zero] : memref<?xi32>
  vector.print %first : i32
  memref.dealloc %list : memref<?xi32>
  return
}

// CHECK:       {{^}}17{{$}}
