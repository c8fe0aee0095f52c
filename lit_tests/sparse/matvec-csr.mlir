// SpMV on CSR: a dense loop over rows, and each row's sum stays in a register.
//
// RUN: mlir-opt %s --linalg-generalize-named-ops --sparse-reinterpret-map --sparsification | FileCheck %s
// RUN: testbench run %s -p sparse-codegen --entry matvec \
// RUN:   --arg '[[1, 0, 2, 0], [0, 0, 0, 0], [0, 3, 0, 4], [5, 0, 0, 6]]' --arg '[1, 10, 100, 1000]' --arg '[1, 1, 1, 1]' \
// RUN:   --expect '[202, 1, 4031, 6006]'

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>

func.func @matvec(%a: tensor<4x4xf64, #CSR>, %x: tensor<4xf64>, %y: tensor<4xf64>) -> tensor<4xf64> {
  %r = linalg.matvec ins(%a, %x : tensor<4x4xf64, #CSR>, tensor<4xf64>) outs(%y : tensor<4xf64>) -> tensor<4xf64>
  return %r : tensor<4xf64>
}

// CHECK-LABEL: func.func @matvec
// CHECK-DAG:   %[[POS:.*]] = sparse_tensor.positions {{.*}}level = 1
// CHECK-DAG:   %[[CRD:.*]] = sparse_tensor.coordinates {{.*}}level = 1
// CHECK:       scf.for %[[ROW:.*]] = %c0 to %c4
// CHECK:       %[[FIRST:.*]] = memref.load %[[POS]][%[[ROW]]]
// CHECK:       scf.for %[[ENTRY:.*]] = %[[FIRST]] to
// CHECK:       memref.load %[[CRD]][%[[ENTRY]]]
// CHECK-NOT:   memref.store
// CHECK:       scf.yield
// CHECK:       memref.store
