// CUDA's maps and merges, as their files share them. A block owns CHUNK consecutive entries, and
// neighbouring threads own neighbouring ones: so the lengths of the rows do not matter.
#ifndef SPG_CUDA_MAPS_CUH
#define SPG_CUDA_MAPS_CUH

#include "backend/cuda/search.cuh"

extern "C" {
#include "backend/maps_steps.h"
}

spg_merge_rows_fn spg_cuda_merge_rows;

constexpr int THREADS = 256, ITEMS = 8, CHUNK = THREADS * ITEMS;

static_assert(SPG_MARK_GROUP == WARP, "a ballot makes a group's marks");

inline Grid grid_over(int64_t count) {
  return {spg_divide_up(count, CHUNK), THREADS};
}

SPG_DEVICE int64_t entry_of(int item) {
  return (int64_t)blockIdx.x * CHUNK + item * THREADS + threadIdx.x;
}

// The rows that hold the block's entries, of `count` in all. The whole block must call it, once.
template <class Index> SPG_DEVICE spg_range rows_of_block(spg_array offsets, int64_t count) {
  __shared__ int64_t bounds[2];
  int warp = threadIdx.x / WARP;
  if (warp < 2)
    bounds[warp] =
        segment_by_warp(static_cast<const Index *>(spg_data(offsets)), 0, offsets.count - 1,
                        min((blockIdx.x + warp) * (int64_t)CHUNK, count - 1));
  __syncthreads();
  return {bounds[0], bounds[1] + 1};
}

// Sets the marks and the count of the group that holds entry k. The whole warp must call it, also
// past the last entry, where `is_marked` must be false.
SPG_DEVICE void mark(const spg_column_filter &filter, int64_t k, bool is_marked) {
  unsigned bits = __ballot_sync(ALL_LANES, is_marked);
  int64_t group = k / WARP;
  if (threadIdx.x % WARP == 0 && group < filter.marks.count) {
    static_cast<uint32_t *>(spg_data(filter.marks))[group] = bits;
    spg_set_index(spg_data(filter.ranks), filter.ranks.type, group, __popc(bits));
  }
  if (k == 0)
    spg_set_index(spg_data(filter.ranks), filter.ranks.type, filter.marks.count, 0);
}

#endif
