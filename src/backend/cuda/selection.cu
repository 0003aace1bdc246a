// Copies runs of entries, and filters columns. A thread owns ITEMS entries, all read before any is
// written, and neighbouring threads own neighbouring ones: so the lengths of the rows do not
// matter. Bound by memory, and the filter by its scattered reads of the table.
#include <type_traits>

#include "backend/cuda/search.cuh"

extern "C" {
#include "backend/selection.h"
}

namespace {

constexpr int THREADS = 256, ITEMS = 8, CHUNK = THREADS * ITEMS, KEPT_ITEMS = 4;

static_assert(SPG_MARK_GROUP == WARP, "a ballot makes a group's marks");

// Stands for the payload of a source that has none.
struct Position {};

template <class Index, class Payload> struct Rows {
  using Element = std::conditional_t<std::is_same_v<Payload, Position>, Index, Payload>;
  Index *offsets, *columns;
  Element *payload;
  int64_t entries;
  int base;

  explicit Rows(const spg_loaded_rows *rows)
      : offsets(data_of<Index>(rows->offsets)), columns(data_of<Index>(rows->columns)),
        payload(data_of<Element>(rows->payload)), entries(rows->columns.count), base(rows->base) {}

  SPG_DEVICE Element payload_at(Index k) const {
    if constexpr (std::is_same_v<Payload, Position>)
      return k;
    else
      return payload[k];
  }
};

SPG_DEVICE int64_t entry_of(int item) {
  return (int64_t)blockIdx.x * CHUNK + item * THREADS + threadIdx.x;
}

template <class Index, class Payload>
__global__ __launch_bounds__(THREADS) void copy_runs(Rows<Index, Payload> from, const Index *firsts,
                                                     int64_t rows, Rows<Index, Payload> to) {
  Index row[ITEMS], columns[ITEMS];
  typename Rows<Index, Payload>::Element payload[ITEMS];
  find_rows<THREADS>(to.offsets, 0, rows, to.entries, row);
#pragma unroll
  for (int i = 0; i < ITEMS; i++)
    if (entry_of(i) < to.entries) {
      Index source = __ldg(firsts + row[i]) + (Index)(entry_of(i) - __ldg(to.offsets + row[i]));
      columns[i] = from.columns[source] - from.base;
      payload[i] = from.payload_at(source);
    }
#pragma unroll
  for (int i = 0; i < ITEMS; i++)
    if (entry_of(i) < to.entries) {
      to.columns[entry_of(i)] = columns[i];
      to.payload[entry_of(i)] = payload[i];
    }
}

template <class Index>
__global__ __launch_bounds__(THREADS) void mark_columns(Rows<Index, Position> from,
                                                        const Index *table, uint32_t *marks,
                                                        Index *ranks, int64_t groups) {
  // Backward, so that it begins with what the last kernel left in the cache. A warp owns ITEMS
  // groups.
  int lane = threadIdx.x % WARP;
  int64_t first = ((int64_t)(gridDim.x - 1 - blockIdx.x) * THREADS + threadIdx.x) / WARP * ITEMS;
  const Index *columns = from.columns + first * WARP + lane;
  int left = (int)min(from.entries - first * WARP - lane, int64_t{CHUNK});
  Index renamed[ITEMS];
#pragma unroll
  for (int i = 0; i < ITEMS; i++)
    renamed[i] = i * WARP < left ? __ldg(columns + i * WARP) - from.base : -1;
#pragma unroll
  for (int i = 0; i < ITEMS; i++)
    renamed[i] = renamed[i] < 0 ? -1 : __ldg(table + renamed[i]);
  unsigned own = 0;
#pragma unroll
  for (int i = 0; i < ITEMS; i++) {
    unsigned bits = __ballot_sync(ALL_LANES, renamed[i] >= 0);
    own = lane == i ? bits : own;
  }
  if (lane < ITEMS && first + lane < groups)
    marks[first + lane] = own;
  if (lane < ITEMS && first + lane <= groups)
    ranks[first + lane] = __popc(own);
}

// The place of the set bit that has `before` others below it.
SPG_DEVICE int place_of_bit(unsigned bits, int before) {
  int place = 0;
#pragma unroll
  for (int step = WARP / 2; step > 0; step /= 2)
    place += __popc(bits & ((1U << (place + step)) - 1)) <= before ? step : 0;
  return place;
}

// A warp owns 32 groups, and its lanes take the entries that are kept, however few those are. The
// blocks after `entry_blocks` set the offsets.
template <class Index, class Payload>
__global__ __launch_bounds__(THREADS) void keep_marked(Rows<Index, Payload> from,
                                                       spg_column_filter filter,
                                                       int64_t entry_blocks, int64_t rows,
                                                       Rows<Index, Payload> to) {
  if (blockIdx.x >= entry_blocks) {
    int64_t row = (blockIdx.x - entry_blocks) * THREADS + threadIdx.x;
    if (row <= rows)
      to.offsets[row] = (Index)spg_marked_before(&filter, from.offsets[row] - from.base);
    return;
  }
  const auto *table = static_cast<const Index *>(spg_data(filter.table));
  int lane = threadIdx.x % WARP;
  int64_t group = (int64_t)blockIdx.x * THREADS + threadIdx.x, groups = filter.marks.count;
  unsigned bits =
      group < groups ? __ldg(static_cast<const uint32_t *>(spg_data(filter.marks)) + group) : 0;
  Index rank = __ldg(static_cast<const Index *>(spg_data(filter.ranks)) + min(group, groups));
  Index first = __shfl_sync(ALL_LANES, rank, 0);
  int before = int(rank - first), count = __shfl_sync(ALL_LANES, before + __popc(bits), WARP - 1);
#pragma unroll 1
  for (int next = lane; next - lane < count; next += KEPT_ITEMS * WARP) {
    Index columns[KEPT_ITEMS];
    typename Rows<Index, Payload>::Element payload[KEPT_ITEMS];
#pragma unroll
    for (int i = 0; i < KEPT_ITEMS; i++) {
      int kept = min(next + i * WARP, count - 1), owner = 0;
#pragma unroll
      for (int step = WARP / 2; step > 0; step /= 2)
        owner += __shfl_sync(ALL_LANES, before, owner + step) <= kept ? step : 0;
      int place = place_of_bit(__shfl_sync(ALL_LANES, bits, owner),
                               kept - __shfl_sync(ALL_LANES, before, owner));
      auto source = Index((group - lane + owner) * WARP + place);
      columns[i] = from.columns[source] - from.base;
      payload[i] = from.payload_at(source);
    }
#pragma unroll
    for (int i = 0; i < KEPT_ITEMS; i++)
      columns[i] = table ? __ldg(table + columns[i]) : columns[i];
#pragma unroll
    for (int i = 0, kept = next; i < KEPT_ITEMS; i++, kept += WARP)
      if (kept < count) {
        to.columns[first + kept] = columns[i];
        if (to.payload)
          to.payload[first + kept] = payload[i];
      }
  }
}

template <class Function>
spargel_status with_rows(const spg_loaded_rows *from, const spg_loaded_rows *to,
                         Function function) {
  return with_index_type(from->columns.type, [&](auto index) {
    auto with_payload = [&](auto payload) {
      using Typed = Rows<decltype(index), decltype(payload)>;
      return function(index, payload, Typed(from), Typed(to));
    };
    return spg_array_present(from->payload) ? with_bits_of(from->payload.type, with_payload)
                                            : with_payload(Position{});
  });
}

spargel_status launch_copy_runs(spargel_context *context, const spg_loaded_rows *from,
                                spg_array firsts, const spg_loaded_rows *to) {
  return with_rows(from, to, [&](auto index, auto payload, auto source, auto target) {
    using Index = decltype(index);
    return launch(context, copy_runs<Index, decltype(payload)>,
                  {spg_divide_up(target.entries, CHUNK), THREADS}, source,
                  data_of<const Index>(firsts), firsts.count, target);
  });
}

spargel_status launch_mark_columns(spargel_context *context, const spg_loaded_rows *from,
                                   const spg_column_filter *filter) {
  return with_index_type(from->columns.type, [&](auto index) {
    using Index = decltype(index);
    return launch(
        context, mark_columns<Index>, {spg_divide_up(filter->ranks.count * WARP, CHUNK), THREADS},
        Rows<Index, Position>(from), data_of<const Index>(filter->table),
        data_of<uint32_t>(filter->marks), data_of<Index>(filter->ranks), filter->marks.count);
  });
}

spargel_status launch_keep_marked(spargel_context *context, const spg_loaded_rows *from,
                                  const spg_column_filter *filter, const spg_loaded_rows *to) {
  int64_t entry_blocks = spg_divide_up(filter->marks.count, THREADS);
  return with_rows(from, to, [&](auto index, auto payload, auto source, auto target) {
    return launch(context, keep_marked<decltype(index), decltype(payload)>,
                  {entry_blocks + spg_divide_up(to->offsets.count, THREADS), THREADS}, source,
                  *filter, entry_blocks, to->offsets.count - 1, target);
  });
}

} // namespace

extern "C" const spg_selection_ops spg_cuda_selection_ops = {launch_copy_runs, launch_mark_columns,
                                                             launch_keep_marked};
