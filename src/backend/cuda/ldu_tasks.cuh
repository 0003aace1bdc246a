// What the kernels for an L D U factorization share: how blocks get their tasks and wait.
#ifndef SPG_CUDA_LDU_TASKS_CUH
#define SPG_CUDA_LDU_TASKS_CUH

#include "backend/cuda/front_numbers.cuh"
#include "backend/cuda/launch.cuh"
#include "backend/cuda/ldu_schedule.h"

// The schedule and the factors, with addresses for their arrays.
template <class T> struct Factors {
  const spg_cuda_front *fronts;
  const spg_ldu_part *parts;
  T *panels, *pivots;
  int *counters;
  int64_t factor_size, counter_count;
  int order, front_count;
  bool hermitian, unsymmetric;

  Factors(const spg_ldu_schedule *schedule, const spg_ldu_factors *factors)
      : fronts(data_of<spg_cuda_front>(schedule->fronts)),
        parts(data_of<spg_ldu_part>(schedule->parts)), panels(data_of<T>(factors->panels)),
        pivots(data_of<T>(factors->pivots)), counters(data_of<int>(schedule->counters)),
        factor_size(schedule->layout->factor_size), counter_count(spg_counter_count(schedule)),
        order(schedule->layout->order), front_count(schedule->layout->front_count),
        hermitian(schedule->layout->symmetry == SPG_LDU_HERMITIAN),
        unsymmetric(schedule->layout->symmetry == SPG_LDU_UNSYMMETRIC) {}

  // A symmetric front's one panel serves as both sides.
  SPG_DEVICE T *panel(const spg_cuda_front &front, int tile, int64_t item, int side) const {
    int64_t first_side = spg_strips_size(spg_padded_rows(front.size), tile, front.pivots);
    return panels + item * factor_size + front.panel + (side && unsymmetric ? first_side : 0);
  }

  // Counter 0 or 1 of a front, or of a line, in one set.
  SPG_DEVICE int *front_counter(int64_t set, int front, int which) const {
    return counters + 1 + set * counter_count + 2 * int64_t{front} + which;
  }

  SPG_DEVICE int *line_counter(int64_t set, int line, int which) const {
    return front_counter(set, front_count, which) + 2 * int64_t{line};
  }
};

// Gives the whole block a number that its first thread has.
SPG_DEVICE int from_first_thread(int value) {
  __shared__ int slot;
  __syncthreads();
  if (threadIdx.x == 0)
    slot = value;
  __syncthreads();
  return slot;
}

// Numbers the blocks in the order in which they start. The counter returns to zero by itself.
SPG_DEVICE int draw_ticket(int *counter) {
  return from_first_thread(
      threadIdx.x ? 0 : (int)atomicInc(reinterpret_cast<unsigned *>(counter), gridDim.x - 1));
}

SPG_DEVICE int acquire(const int *counter) {
  int value = 0;
  asm volatile("ld.acquire.gpu.global.s32 %0, [%1];" : "=r"(value) : "l"(counter) : "memory");
  return value;
}

// Polls until a counter is at least `least`, and returns it. What was written before it was raised
// can then be read.
SPG_DEVICE int poll(const int *counter, int least) {
  int value = acquire(counter);
  while (value < least)
    value = acquire(counter);
  return value;
}

// The same for the whole block.
SPG_DEVICE int await(const int *counter, int least) {
  return from_first_thread(threadIdx.x ? 0 : poll(counter, least));
}

// Adds 1 to each counter that is not NULL, once the whole block's writes can be seen.
template <int N> SPG_DEVICE void raise_counters(int *const (&counters)[N]) {
  __syncthreads();
  if (threadIdx.x != 0)
    return;
  asm volatile("fence.acq_rel.gpu;" ::: "memory");
#pragma unroll
  for (int i = 0; i < N; i++)
    if (counters[i])
      atomicAdd(counters[i], 1);
}

// The place in a child's update matrix of a tile's row or column, or -1 if the child lacks it.
SPG_DEVICE int place_in_child(uint64_t mask, int first, int i) {
  return mask >> i & 1 ? first + __popcll(mask & ((uint64_t{1} << i) - 1)) : -1;
}

// Calls `function` with a zero of the factors' type, and with the tile's size as a constant.
template <class Function>
spargel_status with_tile_type(const spg_ldu_layout *layout, Function function) {
  return with_vector_type(layout->type, [&](auto zero) {
    if constexpr (sizeof zero < sizeof(Complex<double>))
      if (layout->storage.tile == 64)
        return function(zero, std::integral_constant<int, 64>{});
    return function(zero, std::integral_constant<int, 32>{});
  });
}

#endif
