// An index.cmp of x - y with 0 is rewritten to compare x with y under the same predicate. That is wrong for an ordered
// predicate when the index.sub wraps.
//
// Pass: canonicalize
// Upstream: https://github.com/llvm/llvm-project/issues/216042

func.func @has_gap(%head: index, %tail: index) -> i1 {
  %none = index.constant 0
  %gap = index.sub %head, %tail
  %some = index.cmp ugt(%gap, %none)
  return %some : i1
}
