// Merges the rows of two matrices by rank. A thread owns an entry and bisects the other matrix's
// row for its column. The first kernel marks the entries of B that add to A's pattern, or for an
// intersection those that A has too. After a scan, an entry's place in the result is its place in
// A plus the marks before its place in B. Bound by the latency of the searches, which mostly hit
// the cache.
#include "backend/cuda/maps.cuh"

namespace {

template <class Index> struct Pattern {
  const Index *offsets, *columns;

  SPG_DEVICE explicit Pattern(const spg_loaded_rows &rows)
      : offsets(static_cast<const Index *>(spg_data(rows.offsets))),
        columns(static_cast<const Index *>(spg_data(rows.columns))) {}
};

// Where an entry of one matrix falls among those of the other.
struct Match {
  int64_t column, place;
  bool found;
};

template <class Index>
SPG_DEVICE Match match(Pattern<Index> own, Pattern<Index> other, spg_range rows, int64_t k) {
  Index column = __ldg(own.columns + k);
  Index row = lower_bound(own.offsets, Index(rows.first + 1), (Index)rows.end, Index(k + 1)) - 1;
  Index end = __ldg(other.offsets + row + 1);
  Index place = lower_bound(other.columns, __ldg(other.offsets + row), end, column);
  return {column, place, place < end && __ldg(other.columns + place) == column};
}

template <class Index>
__global__
__launch_bounds__(THREADS) void mark_entries(const __grid_constant__ spg_row_merge merge,
                                             const __grid_constant__ spg_column_filter filter) {
  Pattern<Index> A(merge.A), B(merge.B);
  int64_t count = merge.B.columns.count;
  spg_range rows = rows_of_block<Index>(merge.B.offsets, count);
#pragma unroll 1
  for (int i = 0; i < ITEMS; i++) {
    int64_t k = entry_of(i);
    mark(filter, k, k < count && match(B, A, rows, k).found == merge.intersects);
  }
}

SPG_DEVICE bool is_marked(const spg_column_filter &filter, int64_t k) {
  return static_cast<const uint32_t *>(spg_data(filter.marks))[k / WARP] >> k % WARP & 1;
}

// Writes all the entries of A, or the marked ones of B.
template <class Index>
__global__ __launch_bounds__(THREADS, resident_blocks(THREADS, 40)) void fill_entries(
    const __grid_constant__ spg_row_merge merge, const __grid_constant__ spg_column_filter filter,
    bool of_B, const __grid_constant__ spg_loaded_rows to) {
  const spg_loaded_rows &own = of_B ? merge.B : merge.A, &other = of_B ? merge.A : merge.B;
  spg_range rows = rows_of_block<Index>(own.offsets, own.columns.count);
#pragma unroll 1
  for (int item = 0; item < ITEMS; item++) {
    int64_t k = entry_of(item);
    if (k >= own.columns.count || (of_B && !is_marked(filter, k)))
      continue;
    Match there = match(Pattern<Index>(own), Pattern<Index>(other), rows, k);
    int64_t partner = there.found ? there.place : -1;
    int64_t target = (merge.intersects ? 0
                      : of_B           ? there.place
                                       : k) +
                     spg_marked_before(&filter, of_B ? k : there.place);
    static_cast<Index *>(spg_data(to.columns))[target] = (Index)there.column;
    spg_set_value(spg_data(to.payload), to.payload.type, target,
                  spg_merged_value(&merge, of_B ? partner : k, of_B ? k : partner));
  }
}

template <class Index>
__global__ void fill_offsets(const __grid_constant__ spg_row_merge merge,
                             const __grid_constant__ spg_column_filter filter, spg_array offsets) {
  Pattern<Index> A(merge.A), B(merge.B);
  int64_t row = (int64_t)blockIdx.x * THREADS + threadIdx.x;
  if (row < offsets.count)
    static_cast<Index *>(spg_data(offsets))[row] =
        Index((merge.intersects ? 0 : A.offsets[row]) + spg_marked_before(&filter, B.offsets[row]));
}

template <class Index>
spargel_status merge_rows(spg_arena *arena, const spg_row_merge &merge, spg_loaded_rows *result) {
  spargel_context *context = arena->context;
  int64_t in_A = merge.A.columns.count, in_B = merge.B.columns.count, marked;
  spargel_type index_type = merge.A.columns.type;
  spg_column_filter filter;
  SPG_TRY(spg_alloc_marks(arena, in_B, index_type, &filter));
  SPG_TRY(launch(context, mark_entries<Index>, grid_over(in_B), merge, filter));
  SPG_TRY(spg_count_marks(context, &filter, &marked));
  SPG_TRY(spg_alloc_rows(arena, merge.A.offsets.count - 1, marked + (merge.intersects ? 0 : in_A),
                         index_type, merge.type, result));
  if (!merge.intersects)
    SPG_TRY(launch(context, fill_entries<Index>, grid_over(in_A), merge, filter, false, *result));
  if (marked > 0)
    SPG_TRY(launch(context, fill_entries<Index>, grid_over(in_B), merge, filter, true, *result));
  return launch(context, fill_offsets<Index>,
                {spg_divide_up(result->offsets.count, THREADS), THREADS}, merge, filter,
                result->offsets);
}

} // namespace

spargel_status spg_cuda_merge_rows(spg_arena *arena, const spg_row_merge *merge,
                                   spg_loaded_rows *result, bool *dropped) {
  *dropped = false;
  return with_index_type(merge->A.columns.type, [&](auto zero) {
    return merge_rows<decltype(zero)>(arena, *merge, result);
  });
}
