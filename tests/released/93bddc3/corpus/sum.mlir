func.func @sum(%a: i32, %b: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %same = arith.addi %a, %zero : i32
  %sum = arith.addi %same, %b : i32
  return %sum : i32
}
