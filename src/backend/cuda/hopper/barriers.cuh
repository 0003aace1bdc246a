// The copy engine, and the barriers in shared memory on which it counts bytes. Addresses in shared
// memory are 32-bit numbers here.
#ifndef SPG_CUDA_HOPPER_BARRIERS_CUH
#define SPG_CUDA_HOPPER_BARRIERS_CUH

#include "backend/cuda/numbers.cuh"

// True in one lane of the warp, in a way that lets the compiler know.
SPG_DEVICE bool is_elected() {
  unsigned elected;
  asm volatile("{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.u32 %0, 1, 0, p; }"
               : "=r"(elected));
  return elected;
}

// The block must synchronize before it is used.
SPG_DEVICE void open_barrier(unsigned barrier, int arrivals) {
  asm volatile(
      "mbarrier.init.shared::cta.b64 [%0], %1; fence.proxy.async.shared::cta;" ::"r"(barrier),
      "r"(arrivals)
      : "memory");
}

SPG_DEVICE void arrive(unsigned barrier) {
  asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
}

// The phase then also waits for that many bytes.
SPG_DEVICE void arrive_and_expect(unsigned barrier, int bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes)
               : "memory");
}

// Until the phase with this parity is over.
SPG_DEVICE void await(unsigned barrier, unsigned parity) {
  // NOLINTNEXTLINE(bugprone-infinite-loop): the instruction sets it
  for (unsigned done = 0; !done;) {
    asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2;"
                 "selp.u32 %0, 1, 0, p; }"
                 : "=r"(done)
                 : "r"(barrier), "r"(parity)
                 : "memory");
  }
}

// The addresses and the size are multiples of 16.
SPG_DEVICE void copy_in_bulk(unsigned to, const void *from, int bytes, unsigned barrier) {
  asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes"
               " [%0], [%1], %2, [%3];" ::"r"(to),
               "l"(from), "r"(bytes), "r"(barrier)
               : "memory");
}

#endif
