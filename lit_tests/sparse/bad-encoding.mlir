// The verifier refuses encodings that cannot be stored.
//
// RUN: mlir-opt %s --split-input-file --verify-diagnostics

// expected-error @below {{unexpected position bitwidth: 12}}
#Odd = #sparse_tensor.encoding<{ map = (i) -> (i : compressed), posWidth = 12 }>

// -----

#Vector = #sparse_tensor.encoding<{ map = (i) -> (i : compressed) }>
// expected-error-re @+1 {{rank mismatch between encoding and tensor shape: {{[0-9]}} != 2}}
func.func private @matrix(tensor<2x2xf32, #Vector>)
