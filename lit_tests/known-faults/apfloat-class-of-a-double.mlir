// The pass widens a float's bits to 64 for its runtime library, even where they have that width already.
//
// Pass: convert-math-to-apfloat
// Symptom: invalid IR
// Rule: Developer Guide, "IR should be valid before and after each pass": what a pass leaves must verify.
// Debian: shows it
// Upstream: none known
//
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: mlir-opt %s --convert-math-to-apfloat

func.func @f(%x: f64) -> i1 {
  %infinite = math.isinf %x : f64
  return %infinite : i1
}
