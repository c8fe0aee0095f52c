// A vector.transfer_write of a whole tensor that a vector.transfer_read has just read is folded to the tensor that was
// read, even if a transfer is masked. The lanes that the mask turns off lose their padding.
//
// Pass: canonicalize
// Upstream: https://github.com/llvm/llvm-project/issues/192966

func.func @blank(%row: tensor<6xi16>, %keep: vector<6xi1>, %filler: i16, %into: tensor<6xi16>) -> tensor<6xi16> {
  %start = arith.constant 0 : index
  %lanes = vector.transfer_read %row[%start], %filler, %keep {in_bounds = [true]} : tensor<6xi16>, vector<6xi16>
  %out = vector.transfer_write %lanes, %into[%start] {in_bounds = [true]} : vector<6xi16>, tensor<6xi16>
  return %out : tensor<6xi16>
}
