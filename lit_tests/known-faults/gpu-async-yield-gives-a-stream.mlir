// If an async task launches a kernel, it yields its stream where an event is due. CUDA refuses to wait for that,
// upstream's wrapper goes on, and the host reads the result too early.
//
// Pass: gpu-to-llvm
// Symptom: undefined behaviour
// Rule: GPUOps.td, gpu.launch_func: a launch without `async` ends before the host goes on. By AsyncOps.td, async.await,
//   the task that holds it has then ended too.
// Debian: shows it
// Upstream: https://github.com/llvm/llvm-project/issues/170833,
//   https://github.com/llvm/llvm-project/pull/190717 (confirmed)
//
// REQUIRES: gpu
// UNSUPPORTED: llvm-19
// XFAIL: *
// RUN: testbench run %s -p 'gpu-kernel-outlining,gpu.module(convert-gpu-to-nvvm),nvvm-attach-target' \
// RUN:   -p 'func.func(gpu-async-region),gpu-to-llvm,reconcile-unrealized-casts,gpu-module-to-binary{format=isa}' \
// RUN:   -p async-to-async-runtime,async-runtime-ref-counting,convert-async-to-llvm,lower-to-llvm \
// RUN:   --entry f --arg '[0]' --expect '[7]'

func.func @f(%m: memref<1xi32>) {
  %one = arith.constant 1 : index
  %unranked = memref.cast %m : memref<1xi32> to memref<*xi32>
  gpu.host_register %unranked : memref<*xi32>
  %done = async.execute {
    gpu.launch blocks(%bx, %by, %bz) in (%gx = %one, %gy = %one, %gz = %one)
               threads(%tx, %ty, %tz) in (%sx = %one, %sy = %one, %sz = %one) {
      %seven = arith.constant 7 : i32
      memref.store %seven, %m[%tx] : memref<1xi32>
      gpu.terminator
    }
    async.yield
  }
  async.await %done : !async.token
  return
}
