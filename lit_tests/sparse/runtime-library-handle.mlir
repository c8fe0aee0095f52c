// With the runtime library a matrix is one opaque pointer, whose arrays come from calls.
//
// RUN: testbench run %s -p sparse-runtime --check

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>

func.func @matvec(%a: tensor<4x4xf64, #CSR>, %x: tensor<4xf64>, %y: tensor<4xf64>) -> tensor<4xf64> {
  %r = linalg.matvec ins(%a, %x : tensor<4x4xf64, #CSR>, tensor<4xf64>) outs(%y : tensor<4xf64>) -> tensor<4xf64>
  return %r : tensor<4xf64>
}

// CHECK-LABEL: llvm.func @matvec(
// CHECK-SAME:  %arg0: !llvm.ptr, %arg1: !llvm.ptr, %arg2: !llvm.ptr, %arg3: i64
// CHECK-DAG:   llvm.call @sparsePositions0
// CHECK-DAG:   llvm.call @sparseValuesF64
