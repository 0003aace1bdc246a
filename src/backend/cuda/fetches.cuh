// Copies into shared memory that go on while the block computes. Before sm_80 they are plain loads.
#ifndef SPG_CUDA_FETCHES_CUH
#define SPG_CUDA_FETCHES_CUH

#include "backend/cuda/numbers.cuh"

#if __CUDA_ARCH__ >= 800
#define SPG_FROM_AMPERE(...) __VA_ARGS__
#else
#define SPG_FROM_AMPERE(...)
#endif

SPG_DEVICE unsigned shared_address(const void *pointer) {
  return (unsigned)__cvta_generic_to_shared(pointer);
}

// Starts to copy a word of 4, 8 or 16 bytes, or zeros if it does not exist. Another block may have
// written it during this launch. A word that does not exist is not read, wherever `from` points.
template <class Word> SPG_DEVICE void fetch_word(Word *to, const Word *from, bool exists) {
#if __CUDA_ARCH__ >= 800
  if constexpr (sizeof(Word) == 16)
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared_address(to)),
                 "l"(from), "r"(exists ? 16 : 0)
                 : "memory");
  else
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(shared_address(to)),
                 "l"(from), "n"(sizeof(Word)), "r"(exists ? (int)sizeof(Word) : 0)
                 : "memory");
#else
  *to = exists ? *from : Word{};
#endif
}

// Closes a group of those copies, which may be empty.
SPG_DEVICE void commit_fetches() {
  SPG_FROM_AMPERE(asm volatile("cp.async.commit_group;"));
}

// Waits for the whole block's groups, but for the latest PENDING.
template <int PENDING> SPG_DEVICE void await_fetches() {
  SPG_FROM_AMPERE(asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory"));
  __syncthreads();
}

#endif
