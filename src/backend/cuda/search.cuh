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

#endif
