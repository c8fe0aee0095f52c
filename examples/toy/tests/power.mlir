// RUN: toy-opt %s --toy-to-arith | FileCheck %s

// CHECK-LABEL: func.func @fourth_power(%{{.*}}: i32) -> i32
// CHECK:         scf.for
// CHECK:           arith.muli
"toy.func"() ({
^entry(%x: !toy.fixed):
  %power = "toy.repeat"(%x) ({
  ^body(%so_far: !toy.fixed):
    %next = "toy.mul"(%so_far, %x) : (!toy.fixed, !toy.fixed) -> !toy.fixed
    "toy.yield"(%next) : (!toy.fixed) -> ()
  }) {times = 3} : (!toy.fixed) -> !toy.fixed
  "toy.yield"(%power) : (!toy.fixed) -> ()
}) {sym_name = "fourth_power", function_type = (!toy.fixed) -> !toy.fixed} : () -> ()
