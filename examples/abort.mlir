// The sparsifier dies on this: its runtime library has no element type for i1.
#Sparse = #sparse_tensor.encoding<{ map = (i) -> (i : compressed) }>

func.func @no_flags() -> tensor<16xi1, #Sparse> {
  %flags = tensor.empty() : tensor<16xi1, #Sparse>
  return %flags : tensor<16xi1, #Sparse>
}
