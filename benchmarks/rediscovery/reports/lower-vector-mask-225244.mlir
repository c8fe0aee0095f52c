// A transfer inside vector.mask that has a mask operand of its own gets the enclosing mask in its place, not the
// conjunction of the two. Lanes that only its own mask turned off are accessed.
//
// Pass: lower-vector-mask
// Upstream: https://github.com/llvm/llvm-project/issues/225244
// Found as: mismatch: lower-vector-mask: needs vector.mask

func.func @stencil(%row: memref<7xi16>, %ink: vector<5xi16>, %open: vector<5xi1>, %wanted: vector<5xi1>) {
  %from = arith.constant 1 : index
  vector.mask %open {
    vector.transfer_write %ink, %row[%from], %wanted {in_bounds = [true]} : vector<5xi16>, memref<7xi16>
  } : vector<5xi1>
  return
}
