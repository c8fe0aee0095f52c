// SpMV on DCSC: the outer loop visits stored columns only.
//
// RUN: mlir-opt %s --linalg-generalize-named-ops --sparse-reinterpret-map --sparsification | FileCheck %s
// RUN: testbench run %s -p sparse-runtime --entry matvec \
// RUN:   --arg '[[1, 0, 2, 0], [0, 0, 0, 0], [0, 3, 0, 4], [5, 0, 0, 6]]' --arg '[1, 10, 100, 1000]' --arg '[1, 1, 1, 1]' \
// RUN:   --expect '[202, 1, 4031, 6006]'

#DCSC = #sparse_tensor.encoding<{ map = (i, j) -> (j : compressed, i : compressed) }>

func.func @matvec(%a: tensor<4x4xf64, #DCSC>, %x: tensor<4xf64>, %y: tensor<4xf64>) -> tensor<4xf64> {
  %r = linalg.matvec ins(%a, %x : tensor<4x4xf64, #DCSC>, tensor<4xf64>) outs(%y : tensor<4xf64>) -> tensor<4xf64>
  return %r : tensor<4xf64>
}

// CHECK-LABEL: func.func @matvec
// CHECK-DAG:   %[[COLUMNS:.*]] = sparse_tensor.coordinates {{.*}}level = 0
// CHECK-DAG:   %[[POS:.*]] = sparse_tensor.positions {{.*}}level = 1
// CHECK-DAG:   %[[CRD:.*]] = sparse_tensor.coordinates {{.*}}level = 1
// CHECK:       scf.for %[[STORED:.*]] = %{{[0-9]+}} to
// CHECK:       memref.load %[[COLUMNS]][%[[STORED]]]
// CHECK:       %[[FIRST:.*]] = memref.load %[[POS]][%[[STORED]]]
// CHECK:       scf.for %[[ENTRY:.*]] = %[[FIRST]] to
// CHECK:       memref.load %[[CRD]][%[[ENTRY]]]
// CHECK:       memref.store
