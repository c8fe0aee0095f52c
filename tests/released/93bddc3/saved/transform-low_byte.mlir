// testbench case 1: @low_byte differs after transform-script
// Seen on LLVM 22.1.8 (with assertions, patched).
// testbench digests: program=f8b51375b2908edf test=052f987118c876fa p0.transform=b8f2289de46bffe2
// returned value 1 is -1, and 255 in the source
// given argument 1 = -1
//
// RUN: testbench validate %s -p ''%S'/transform-low_byte.p0.transform' --entry=low_byte --seed=0
// END.

func.func @low_byte(%n: index) -> index {
  %byte = arith.index_castui %n : index to i8
  %back = arith.index_castui %byte : i8 to index
  return %back : index
}
