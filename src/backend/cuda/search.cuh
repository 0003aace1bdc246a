// Searches in sorted arrays.
#ifndef SPG_CUDA_SEARCH_CUH
#define SPG_CUDA_SEARCH_CUH

#include "backend/cuda/launch.cuh"

// The first position from `first` up to `end` that holds `key` or more; `end` if there is none.
template <class Index, class Position>
SPG_DEVICE Position lower_bound(const Index *sorted, Position first, Position end, Index key) {
  while (first < end) {
    Position middle = first + (end - first) / 2;
    if (__ldg(sorted + middle) < key)
      first = middle + 1;
    else
      end = middle;
  }
  return first;
}

// The s from `first` up to `end` with offsets[s] <= position < offsets[s + 1]. All 32 lanes call it
// with the same arguments, and each looks at another place, so a million take four loads in turn.
template <class Offset>
SPG_DEVICE int64_t segment_by_warp(const Offset *offsets, int64_t first, int64_t end,
                                   int64_t position) {
  while (end - first > 1) {
    int64_t step = (end - first + WARP - 1) / WARP, place = first + threadIdx.x % WARP * step;
    bool reached = place < end && __ldg(offsets + place) <= position;
    first += (__popc(__ballot_sync(ALL_LANES, reached)) - 1) * step;
    end = min(first + step, end);
  }
  return first;
}

// Finds the rows of a thread's entries, where a block owns THREADS * ITEMS consecutive ones, and
// item i of a thread is the block's entry i * THREADS + threadIdx.x. Past the last entry, it gives
// that one's row. Two warps find the block's first and last rows, and each thread searches between.
// The whole block must call it, once.
template <int THREADS, int ITEMS, class Index>
SPG_DEVICE void find_rows(const Index *offsets, int base, int64_t rows, int64_t entries,
                          Index (&row)[ITEMS]) {
  __shared__ Index bounds[2];
  int warp = threadIdx.x / WARP;
  int64_t first = (int64_t)blockIdx.x * (THREADS * ITEMS);
  if (warp < 2)
    bounds[warp] = segment_by_warp(offsets, 0, rows,
                                   min(first + warp * (THREADS * ITEMS), entries - 1) + base);
  __syncthreads();
#pragma unroll
  for (int i = 0; i < ITEMS; i++)
    row[i] = bounds[0];
  first += threadIdx.x + base;
  for (Index span = bounds[1] - bounds[0] + 1; span > 1; span -= span / 2)
#pragma unroll
    for (int i = 0; i < ITEMS; i++)
      row[i] += __ldg(offsets + row[i] + span / 2) <= first + i * THREADS ? span / 2 : 0;
}

#endif
