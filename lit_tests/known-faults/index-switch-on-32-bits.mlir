// convert-scf-to-cf narrows the operand of scf.index_switch to i32, so 2^32 + 7 takes the case for 7.
//
// Pass: convert-scf-to-cf
// Symptom: wrong result
// Rule: SCFOps.td, scf.index_switch: a case runs only if its value equals the operand, and otherwise the default does.
// Debian: shows it
// Upstream: https://github.com/llvm/llvm-project/issues/111589,
//   https://github.com/llvm/llvm-project/pull/189230 (confirmed)
//
// testbench case 1: mismatch: convert-scf-to-cf: needs scf.index_switch
//
// XFAIL: *
// RUN: mlir-opt %s --convert-scf-to-cf | mlir-opt --sparsifier \
// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils | FileCheck %s

func.func @report(%key: index) {
  scf.index_switch %key
  case 7 {
    vector.print str "seven\n"
    scf.yield
  }
  default {
    vector.print str "other\n"
  }
  return
}

func.func @main() {
  %small = arith.constant 7 : index
  %large = arith.constant 0x100000007 : index
  call @report(%small) : (index) -> ()
  call @report(%large) : (index) -> ()
  return
}

// CHECK:       {{^}}seven{{$}}
// CHECK-NEXT:  {{^}}other{{$}}
