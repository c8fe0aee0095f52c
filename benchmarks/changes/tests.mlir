// A test for each rewrite of changed-opt.cpp, on which the careless one is right too.
//
// RUN: changed-opt %s --split-input-file --simplify

func.func @flag(%x: i32, %n: i32) -> i32 {
  %left = arith.shli %x, %n overflow<nuw> : i32
  %back = arith.shrui %left, %n : i32
  return %back : i32
}

// -----

func.func @fastMath(%x: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %sum = arith.addf %x, %zero fastmath<fast> : f32
  return %sum : f32
}

// -----

func.func @otherConstant(%x: i32) -> i32 {
  %n = arith.constant 16 : i32
  %rest = arith.remui %x, %n : i32
  return %rest : i32
}

// -----

func.func @relation(%x: i32) -> i1 {
  %m = arith.constant 5 : i32
  %n = arith.constant 42 : i32
  %sum = arith.addi %x, %m overflow<nsw> : i32
  %less = arith.cmpi slt, %sum, %n : i32
  return %less : i1
}

// -----

func.func @sameValue(%x: i32, %y: i32) -> i32 {
  %sum = arith.addi %x, %y : i32
  %back = arith.subi %sum, %y : i32
  return %back : i32
}

// -----

func.func @width(%x: i16) -> i16 {
  %there = arith.sitofp %x : i16 to f32
  %back = arith.fptosi %there : f32 to i16
  return %back : i16
}

// -----

func.func @vectorForm(%x: i32) -> i32 {
  %none = arith.xori %x, %x : i32
  return %none : i32
}

// -----

func.func @splat(%x: vector<4xi32>) -> vector<4xi32> {
  %ones = arith.constant dense<1> : vector<4xi32>
  %same = arith.muli %x, %ones : vector<4xi32>
  return %same : vector<4xi32>
}

// -----

func.func @zeroTrips(%first: f32, %later: f32) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %last = scf.for %i = %c0 to %c8 step %c1 iter_args(%x = %first) -> f32 {
    scf.yield %later : f32
  }
  return %last : f32
}

// -----

func.func @speculation(%takes: i1, %x: i32, %y: i32) -> i32 {
  %chosen = scf.if %takes -> i32 {
    %sum = arith.addi %x, %y : i32
    scf.yield %sum : i32
  } else {
    scf.yield %x : i32
  }
  return %chosen : i32
}

// -----

func.func @offByOne(%buffer: memref<16xf32>, %x: f32) {
  affine.for %i = 0 to 8 {
    %place = affine.apply affine_map<(d0) -> (d0 mod 8)>(%i)
    affine.store %x, %buffer[%place] : memref<16xf32>
  }
  return
}

// -----

func.func @callInBetween(%buffer: memref<4xf32>, %i: index, %x: f32) -> f32 {
  memref.store %x, %buffer[%i] : memref<4xf32>
  %read = memref.load %buffer[%i] : memref<4xf32>
  return %read : f32
}

// -----

func.func @alias(%buffer: memref<?xi32>, %x: i32) -> i32 {
  %c1 = arith.constant 1 : index
  memref.store %x, %buffer[%c1] : memref<?xi32>
  %read = memref.load %buffer[%c1] : memref<?xi32>
  return %read : i32
}

// -----

func.func @writeInBetween(%buffer: memref<4xi32>, %start: i32) -> i32 {
  %sum = affine.for %i = 0 to 5 iter_args(%partial = %start) -> i32 {
    %x = affine.load %buffer[2] : memref<4xi32>
    %next = arith.addi %partial, %x : i32
    affine.yield %next : i32
  }
  return %sum : i32
}

// -----

func.func @secondUse(%target: memref<4xf32>, %x: f32) {
  %scratch = memref.alloca() : memref<4xf32>
  linalg.fill ins(%x : f32) outs(%scratch : memref<4xf32>)
  memref.copy %scratch, %target : memref<4xf32> to memref<4xf32>
  return
}

// -----

func.func @dynamicForm(%t: tensor<3x5xf32>) -> index {
  %c1 = arith.constant 1 : index
  %size = tensor.dim %t, %c1 : tensor<3x5xf32>
  return %size : index
}

// -----

func.func @offsets(%part: tensor<2xf32>, %whole: tensor<8xf32>) -> tensor<2xf32> {
  %put = tensor.insert_slice %part into %whole[3] [2] [1] : tensor<2xf32> into tensor<8xf32>
  %taken = tensor.extract_slice %put[3] [2] [1] : tensor<8xf32> to tensor<2xf32>
  return %taken : tensor<2xf32>
}

// -----

func.func @permutation(%t: tensor<2x3x4xf32>) -> tensor<2x3x4xf32> {
  %turned = tensor.empty() : tensor<3x4x2xf32>
  %there = linalg.transpose ins(%t : tensor<2x3x4xf32>) outs(%turned : tensor<3x4x2xf32>) permutation = [1, 2, 0]
  %upright = tensor.empty() : tensor<2x3x4xf32>
  %back = linalg.transpose ins(%there : tensor<3x4x2xf32>) outs(%upright : tensor<2x3x4xf32>) permutation = [2, 0, 1]
  return %back : tensor<2x3x4xf32>
}

// -----

func.func @inBounds(%t: tensor<8xf32>, %v: vector<4xf32>, %i: index, %padding: f32) -> vector<4xf32> {
  %written = vector.transfer_write %v, %t[%i] {in_bounds = [true]} : vector<4xf32>, tensor<8xf32>
  %read = vector.transfer_read %written[%i], %padding {in_bounds = [true]} : tensor<8xf32>, vector<4xf32>
  return %read : vector<4xf32>
}
