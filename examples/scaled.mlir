func.func @scaled(%x: i32) -> i32 {
  %three = arith.constant 3 : i32
  %four = arith.constant 4 : i32
  %tripled = arith.muli %x, %three : i32
  %y = arith.muli %tripled, %four : i32
  return %y : i32
}
