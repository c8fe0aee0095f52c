// SpMV on DCSR: the outer loop visits stored rows only.
//
// RUN: mlir-opt %s --linalg-generalize-named-ops --sparse-reinterpret-map --sparsification | FileCheck %s
// RUN: testbench run %s -p sparse-codegen --entry matvec \
// RUN:   --arg '[[1, 0, 2, 0], [0, 0, 0, 0], [0, 3, 0, 4], [5, 0, 0, 6]]' --arg '[1, 10, 100, 1000]' --arg '[1, 1, 1, 1]' \
// RUN:   --expect '[202, 1, 4031, 6006]'

#DCSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : compressed, j : compressed) }>

func.func @matvec(%a: tensor<4x4xf64, #DCSR>, %x: tensor<4xf64>, %y: tensor<4xf64>) -> tensor<4xf64> {
  %r = linalg.matvec ins(%a, %x : tensor<4x4xf64, #DCSR>, tensor<4xf64>) outs(%y : tensor<4xf64>) -> tensor<4xf64>
  return %r : tensor<4xf64>
}

// CHECK-LABEL: func.func @matvec
// CHECK-DAG:   %[[ROWS:.*]] = sparse_tensor.coordinates {{.*}}level = 0
// CHECK-DAG:   %[[POS:.*]] = sparse_tensor.positions {{.*}}level = 1
// CHECK-DAG:   %[[CRD:.*]] = sparse_tensor.coordinates {{.*}}level = 1
// CHECK-NOT:   to %c4
// CHECK:       scf.for %[[STORED:.*]] = %{{[0-9]+}} to
// CHECK:       memref.load %[[ROWS]][%[[STORED]]]
// CHECK:       %[[FIRST:.*]] = memref.load %[[POS]][%[[STORED]]]
// CHECK:       scf.for %[[ENTRY:.*]] = %[[FIRST]] to
// CHECK:       memref.load %[[CRD]][%[[ENTRY]]]
