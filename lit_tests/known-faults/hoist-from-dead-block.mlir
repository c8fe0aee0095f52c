// buffer-loop-hoisting crashes on an allocation in an unreachable block.
//
// XFAIL: *
// RUN: mlir-opt %s --buffer-loop-hoisting | FileCheck %s

func.func @orphan() {
  cf.br ^exit
^never:
  %tmp = memref.alloc() : memref<13xi8>
  memref.dealloc %tmp : memref<13xi8>
  cf.br ^exit
^exit:
  return
}

// CHECK:       func.func @orphan
