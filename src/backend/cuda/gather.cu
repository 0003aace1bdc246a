// Gathers values through a map. Both kernels are bound by the scattered reads of the source.
#include "backend/cuda/launch.cuh"

namespace {

constexpr int THREADS = 256, ITEMS = 4;

// A segment longer than this would keep one lane busy while its warp waits.
constexpr int LONG_SEGMENT = 64;

// A thread moves ITEMS elements, all read before any is written. A struct of words has the
// element's size and no more than its alignment.
template <class Word, int WORDS> struct Bits {
  Word words[WORDS];
};

template <class Element>
__global__ void move(const Element *__restrict__ from, spg_array positions, int64_t count,
                     Element *__restrict__ to) {
  int64_t first = (int64_t)blockIdx.x * (THREADS * ITEMS) + threadIdx.x, sources[ITEMS];
  Element elements[ITEMS];
#pragma unroll
  for (int i = 0; i < ITEMS; i++) {
    int64_t j = first + i * THREADS;
    sources[i] = j < count ? spg_index_at(spg_data(positions), positions.type, j) : -1;
  }
#pragma unroll
  for (int i = 0; i < ITEMS; i++)
    elements[i] = sources[i] >= 0 ? from[sources[i]] : Element{};
#pragma unroll
  for (int i = 0; i < ITEMS; i++)
    if (first + i * THREADS < count)
      to[first + i * THREADS] = elements[i];
}

// A thread sums one segment. The warp takes its long ones together, one after another.
__global__ void sum(spg_array from, spg_value_map map, spg_array to) {
  int64_t j = (int64_t)blockIdx.x * THREADS + threadIdx.x;
  spg_range range = j < to.count ? spg_map_range(&map, j) : spg_range{0, 0};
  auto sum_of = [&](int64_t first, int64_t end, int stride) {
    return from_scalar<Complex<double>>(spg_map_sum(from, &map, first, end, stride));
  };
  bool is_long = range.end - range.first > LONG_SEGMENT;
  auto total = sum_long_ranges(is_long, range.first, range.end,
                               sum_of(range.first, is_long ? range.first : range.end, 1), sum_of);
  if (j < to.count)
    spg_set_value(spg_data(to), to.type, j, to_scalar(total));
}

template <class Element>
spargel_status move_as(spargel_context *context, spg_array from, spg_array positions,
                       spg_array to) {
  return launch(context, move<Element>, {spg_divide_up(to.count, THREADS * ITEMS), THREADS},
                data_of<const Element>(from), positions, to.count, data_of<Element>(to));
}

} // namespace

spargel_status spg_cuda_gather(spargel_context *context, spg_array from, const spg_value_map *map,
                               spg_array to) {
  if (!spg_map_only_moves(from, map, to))
    return launch(context, sum, {spg_divide_up(to.count, THREADS), THREADS}, from, *map, to);
  bool pair = spg_is_complex(to.type);
  if (spargel_type_size(to.type) == (pair ? 8 : 4))
    return pair ? move_as<Bits<uint32_t, 2>>(context, from, map->positions, to)
                : move_as<uint32_t>(context, from, map->positions, to);
  return pair ? move_as<Bits<uint64_t, 2>>(context, from, map->positions, to)
              : move_as<uint64_t>(context, from, map->positions, to);
}
