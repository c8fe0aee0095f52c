// testbench case 1: @twice differs
// Seen on LLVM 22.1.8 (with assertions, patched).
// testbench digests: program=584c47eb4c51af20 test=a3e9891d234d9ed3 result=3f7dd7e1ff6f09fa semantics.py=9a3b4b22ffe77146
// returned value 1 is 3, and 2 in the source
// given argument 1 = 1
//
// RUN: testbench validate %s --against ''%S'/semantics-twice.result' --semantics ''%S'/semantics-twice.semantics.py' --entry=twice --seed=0
// END.

func.func @twice(%x: i32) -> i32 {
  %y = arith.addi %x, %x : i32
  return %y : i32
}
