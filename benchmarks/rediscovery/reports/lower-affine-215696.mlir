// An affine ceildiv of a dividend that is not positive is expanded as -(-a / b). The negation wraps for the lowest
// index value, so the quotient gets the wrong sign.
//
// Pass: lower-affine
// Upstream: https://github.com/llvm/llvm-project/pull/215696
// Found as: mismatch: lower-affine: needs a divided index, affine.apply

func.func @crates(%items: index) -> index {
  %crates = affine.apply affine_map<(n) -> (n ceildiv 10)>(%items)
  return %crates : index
}
