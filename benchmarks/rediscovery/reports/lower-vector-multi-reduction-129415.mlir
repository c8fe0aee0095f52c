// A vector.multi_reduction with no reduction dimensions is lowered to its source, without the accumulator, whereas
// canonicalize and the interpreter combine the two. Upstream's fix settles the disagreement by folding the operation to
// its source everywhere.
//
// Pass: lower-vector-multi-reduction
// Upstream: https://github.com/llvm/llvm-project/issues/129415

func.func @merge(%new: vector<2x5xi16>, %old: vector<2x5xi16>, %keep: vector<2x5xi1>) -> vector<2x5xi16> {
  %both = vector.mask %keep {
    vector.multi_reduction <add>, %new, %old [] : vector<2x5xi16> to vector<2x5xi16>
  } : vector<2x5xi1> -> vector<2x5xi16>
  return %both : vector<2x5xi16>
}
