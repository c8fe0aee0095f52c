// testbench case 1: mismatch: canonicalize: needs arith.index_castui
// Seen on LLVM 22.1.8 (with assertions, patched).
// testbench digests: program=1c88d71e8adf74be test=79962a4410598483
// returned value 1 is 2097152, and 0 in the source
// given argument 1 = 2097152
// @main ends by printing returned value 1.
// The last mlir-opt only finishes the lowering.
//
// RUN: mlir-opt %s '--pass-pipeline=builtin.module(canonicalize)' \
// RUN:   | mlir-opt '--pass-pipeline=builtin.module(convert-scf-to-cf,convert-to-llvm)' \
// RUN:   | mlir-runner -e main --entry-point-result=void -O0 --shared-libs=%mlir_c_runner_utils,%mlir_runner_utils \
// RUN:   | FileCheck %s
// END.
//
// CHECK-NOT: {{.}}
// CHECK: {{^ *}}0{{ *$}}
// CHECK-NOT: {{.}}

module {
  func.func @low_byte(%arg0: index) -> index {
    %0 = arith.index_castui %arg0 : index to i8
    %1 = arith.index_castui %0 : i8 to index
    return %1 : index
  }
  func.func @main() {
    %c2097152 = arith.constant 2097152 : index
    %0 = call @low_byte(%c2097152) : (index) -> index
    vector.print %0 : index
    return
  }
}
