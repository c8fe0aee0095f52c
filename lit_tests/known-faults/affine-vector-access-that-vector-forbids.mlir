// affine.vector_load and affine.vector_store always become vector.load and vector.store, which ask more of a memref: a
// last stride of one, and a rank no lower than the vector's.
//
// Pass: lower-affine
// Symptom: invalid IR
// Rule: Developer Guide, "IR should be valid before and after each pass": what a pass leaves must verify.
// Debian: shows it
// Upstream: none known
//
// testbench case 1: rejected: lower-affine: 'vector.load' op most minor memref dim must have unit stride
// testbench case 1: rejected: lower-affine: 'vector.store' op source memref has lower rank than the vector to store
// testbench case 1: rejected: lower-affine: 'vector.load' op destination memref has lower rank than the result vector
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --lower-affine

func.func @f(%evens: memref<8xf32, strided<[2]>>) -> vector<4xf32> {
  %first = affine.vector_load %evens[0] : memref<8xf32, strided<[2]>>, vector<4xf32>
  return %first : vector<4xf32>
}
