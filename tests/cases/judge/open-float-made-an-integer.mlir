// pipeline: func.func(tosa-to-linalg)
// expect: agrees
// why: The transform of an infinity may be NaN, which no integer holds, so the result may give poison there.
func.func @f(%x: tensor<1x2x1xf32>) -> tensor<1x2x1xi32> {
  %real, %imaginary = tosa.rfft2d %x : (tensor<1x2x1xf32>) -> (tensor<1x2x1xf32>, tensor<1x2x1xf32>)
  %whole = arith.fptoui %imaginary : tensor<1x2x1xf32> to tensor<1x2x1xi32>
  return %whole : tensor<1x2x1xi32>
}
