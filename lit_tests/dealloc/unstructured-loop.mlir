// The pass refuses a loop that is made of branches.
//
// RUN: mlir-opt %s --buffer-deallocation-pipeline --verify-diagnostics

func.func private @use(memref<2xi32>)

// expected-error @below {{Only structured control-flow loops are supported}}
func.func @f(%again: i1) {
  cf.br ^loop
^loop:
  %m = memref.alloc() : memref<2xi32>
  func.call @use(%m) : (memref<2xi32>) -> ()
  cf.cond_br %again, ^loop, ^end
^end:
  return
}
