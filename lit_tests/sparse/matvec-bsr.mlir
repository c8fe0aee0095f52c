// SpMV on BSR: loops over block rows and stored blocks, then two dense loops inside a block.
//
// RUN: mlir-opt %s --linalg-generalize-named-ops --sparse-reinterpret-map --sparsification | FileCheck %s
// RUN: testbench run %s -p sparse-codegen --entry matvec \
// RUN:   --arg '[[1, 0, 2, 0], [0, 0, 0, 0], [0, 3, 0, 4], [5, 0, 0, 6]]' --arg '[1, 10, 100, 1000]' --arg '[1, 1, 1, 1]' \
// RUN:   --expect '[202, 1, 4031, 6006]'

#BSR = #sparse_tensor.encoding<{ map = (i, j) -> (i floordiv 2 : dense, j floordiv 2 : compressed, i mod 2 : dense, j mod 2 : dense) }>

func.func @matvec(%a: tensor<4x4xf64, #BSR>, %x: tensor<4xf64>, %y: tensor<4xf64>) -> tensor<4xf64> {
  %r = linalg.matvec ins(%a, %x : tensor<4x4xf64, #BSR>, tensor<4xf64>) outs(%y : tensor<4xf64>) -> tensor<4xf64>
  return %r : tensor<4xf64>
}

// CHECK-LABEL: func.func @matvec
// CHECK-DAG:   %[[POS:.*]] = sparse_tensor.positions {{.*}}level = 1
// CHECK-DAG:   %[[CRD:.*]] = sparse_tensor.coordinates {{.*}}level = 1
// CHECK:       scf.for %[[ROW:.*]] = %c0 to %c2
// CHECK:       %[[FIRST:.*]] = memref.load %[[POS]][%[[ROW]]]
// CHECK:       scf.for %[[ENTRY:.*]] = %[[FIRST]] to
// CHECK:       memref.load %[[CRD]][%[[ENTRY]]]
// CHECK-COUNT-2: scf.for %{{.*}} = %c0 to %c2
// CHECK:       arith.mulf
