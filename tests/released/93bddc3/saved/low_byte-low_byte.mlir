// testbench case 1: @low_byte differs after canonicalize
// Seen on LLVM 22.1.8 (with assertions, patched).
// testbench digests: program=f8b51375b2908edf test=496819ca92c4eb17
// returned value 1 is -1, and 255 in the source
// given argument 1 = -1
//
// RUN: testbench validate %s -p 'builtin.module(cse,canonicalize)' --entry=low_byte --seed=3 --trials=20 --finite
// END.

func.func @low_byte(%n: index) -> index {
  %byte = arith.index_castui %n : index to i8
  %back = arith.index_castui %byte : i8 to index
  return %back : index
}
