func.func @low_byte(%n: index) -> index {
  %byte = arith.index_castui %n : index to i8
  %back = arith.index_castui %byte : i8 to index
  return %back : index
}
