// For a shuffle up, the lowering gives 32 minus the width as the lowest lane that may be read, where that is lane 0.
// With a width of 4, no lane gets its neighbour's value.
//
// Pass: convert-gpu-to-nvvm
// Symptom: wrong result
// Rule: GPUOps.td, gpu.shuffle: in mode `up`, each of the first `width` lanes gets the value of the lane `offset` below
//   it, if there is one.
// Debian: shows it
// Upstream: none known
//
// REQUIRES: gpu
// XFAIL: *
// RUN: testbench run %s -p gpu-launch --entry f --arg '[10, 11, 12, 13]' --expect '[10, 10, 11, 12]'

func.func @f(%m: memref<4xi32>) {
  %one = arith.constant 1 : index
  %four = arith.constant 4 : index
  %unranked = memref.cast %m : memref<4xi32> to memref<*xi32>
  gpu.host_register %unranked : memref<*xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %one, %gy = %one, %gz = %one)
             threads(%tx, %ty, %tz) in (%sx = %four, %sy = %one, %sz = %one) {
    %offset = arith.constant 1 : i32
    %width = arith.constant 4 : i32
    %own = memref.load %m[%tx] : memref<4xi32>
    %below, %valid = gpu.shuffle up %own, %offset, %width : i32
    %kept = arith.select %valid, %below, %own : i32
    memref.store %kept, %m[%tx] : memref<4xi32>
    gpu.terminator
  }
  return
}
