// math.powf with an exponent that is not constant is expanded to exp(b * log(a)), which gives NaN instead of 1 when
// both operands are zero.
//
// Pass: math-expand-ops
// Upstream: https://github.com/llvm/llvm-project/issues/118945
// Found as: mismatch: math-expand-ops: needs math.powf

func.func @self_power(%x: f64) -> f64 {
  %size = math.absf %x : f64
  %p = math.powf %size, %size : f64
  return %p : f64
}
