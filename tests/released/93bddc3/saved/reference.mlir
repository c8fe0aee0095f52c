// testbench case 1: mismatch: canonicalize
// Seen on LLVM 22.1.8 (with assertions, patched).
// testbench digests: program=f8b51375b2908edf test=ea73c9aaa0877735
//
// RUN: testbench run %s -p 'builtin.module(canonicalize)' --reference interpreter --entry=low_byte -O0 --arg=300 --interpret

func.func @low_byte(%n: index) -> index {
  %byte = arith.index_castui %n : index to i8
  %back = arith.index_castui %byte : i8 to index
  return %back : index
}
