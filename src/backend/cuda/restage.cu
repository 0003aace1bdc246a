// Copies dense matrices into another layout or type. A block passes a tile through shared memory,
// so that it can follow each side's own order. Bound by memory.
#include "backend/cuda/dense.cuh"

namespace {

constexpr int THREAD_BITS = 8, THREADS = 1 << THREAD_BITS, NARROWEST_BITS = 2;

// Of the elements in a tile.
template <class Element> constexpr int TILE_BITS = sizeof(Element) <= 4 ? 12 : 11;

// The elements of a tile that one thread takes on one side. A warp's are adjacent there, and each
// step moves the same way.
template <int BITS> struct Walk {
  int row, column, row_step, column_step;

  SPG_DEVICE Walk(const spg_strided &side, int width_bits) {
    bool by_rows = side.column_stride == 1;
    int inner_bits = by_rows ? width_bits : BITS - width_bits;
    bool along = inner_bits > THREAD_BITS;
    int lane_bits = along ? inner_bits - (BITS - THREAD_BITS) : inner_bits;
    int inner = threadIdx.x & ((1 << lane_bits) - 1), outer = threadIdx.x >> lane_bits;
    int inner_step = along ? 1 << lane_bits : 0, outer_step = along ? 0 : THREADS >> lane_bits;
    row = by_rows ? outer : inner;
    column = by_rows ? inner : outer;
    row_step = by_rows ? outer_step : inner_step;
    column_step = by_rows ? inner_step : outer_step;
  }

  // The steps that stay within this many rows and columns.
  SPG_DEVICE int steps(int rows, int cols) const {
    int left = row_step ? rows - row : cols - column, bits = __ffs(row_step | column_step) - 1;
    return row < rows && column < cols ? ((left - 1) >> bits) + 1 : 0;
  }

  template <class Stride> SPG_DEVICE Stride first(Stride row_stride, Stride column_stride) const {
    return row * row_stride + column * column_stride;
  }

  template <class Stride> SPG_DEVICE Stride step(Stride row_stride, Stride column_stride) const {
    return row_step * row_stride + column_step * column_stride;
  }
};

// An Element is the bits themselves, or an spg_complex if they need converting.
template <class Element>
SPG_DEVICE Element read(const spg_restaging &job, const void *from, int64_t at) {
  if constexpr (std::is_same_v<Element, spg_complex>) {
    spg_complex value = spg_value_at(from, job.from.values.type, at);
    return {value.re, job.conjugate ? -value.im : value.im};
  } else {
    return static_cast<const Element *>(from)[at];
  }
}

template <class Element>
SPG_DEVICE void write(const spg_restaging &job, void *to, int64_t at, Element element) {
  if constexpr (std::is_same_v<Element, spg_complex>)
    spg_set_value(to, job.to.values.type, at, element);
  else
    static_cast<Element *>(to)[at] = element;
}

template <class Element, bool PICKS>
__global__ void __launch_bounds__(THREADS)
    restage(const __grid_constant__ spg_restaging job, Places places, int width_bits) {
  constexpr int BITS = TILE_BITS<Element>, STEPS = 1 << (BITS - THREAD_BITS);
  constexpr int TOGETHER = std::is_same_v<Element, spg_complex> ? 2 : STEPS;
  __shared__ Element tile[(1 << BITS) + (1 << (BITS - NARROWEST_BITS))];
  const spg_strided &from = job.from, &to = job.to;
  Place place = places.of_block();
  int64_t top = (int64_t)place.down << (BITS - width_bits),
          left = (int64_t)place.across << width_bits;
  int rows = (int)min(job.rows - top, int64_t{1} << BITS);
  int cols = (int)min(job.cols - left, int64_t{1} << BITS), pitch = (1 << width_bits) + 1;
  Walk<BITS> in(from, width_bits), out(to, width_bits);
  int64_t across = PICKS ? 0 : from.column_stride, step = in.step(from.row_stride, across);
  int64_t at = place.item * from.item_stride + top * from.row_stride + left * across +
               in.first(from.row_stride, across);
  int count = in.steps(rows, cols);
#pragma unroll 1
  for (int first = 0; first < STEPS; first += TOGETHER) {
    Element elements[TOGETHER] = {};
#pragma unroll
    for (int i = first; i < first + TOGETHER; i++, at += step) {
      int64_t pick = i >= count ? -1
                     : !PICKS   ? 0
                                : spg_index_at(spg_data(job.picks), job.picks.type,
                                               left + in.column + i * in.column_step);
      if (pick >= 0)
        elements[i - first] =
            read<Element>(job, spg_data(from.values), at + pick * from.column_stride);
    }
#pragma unroll
    for (int i = first; i < first + TOGETHER; i++)
      tile[in.first(pitch, 1) + i * in.step(pitch, 1)] = elements[i - first];
  }
  __syncthreads();
  at = place.item * to.item_stride + top * to.row_stride + left * to.column_stride +
       out.first(to.row_stride, to.column_stride);
  step = out.step(to.row_stride, to.column_stride);
  count = out.steps(rows, cols);
#pragma unroll TOGETHER
  for (int i = 0; i < STEPS; i++, at += step)
    if (i < count)
      write(job, spg_data(to.values), at, tile[out.first(pitch, 1) + i * out.step(pitch, 1)]);
}

template <class Element> spargel_status start(spargel_context *context, const spg_restaging &job) {
  constexpr int BITS = TILE_BITS<Element>, SQUARE_BITS = 6;
  int width_bits = (int)spg_max(
      spg_min(spg_max(SQUARE_BITS, BITS - spg_bits_for(job.rows)), spg_bits_for(job.cols)),
      NARROWEST_BITS);
  Places places = {job.items, spg_divide_up(job.rows, 1 << (BITS - width_bits)),
                   spg_divide_up(job.cols, 1 << width_bits)};
  return launch(context, job.picks.buffer ? restage<Element, true> : restage<Element, false>,
                {places.count(), THREADS}, job, places, width_bits);
}

} // namespace

spargel_status spg_cuda_restage(spargel_context *context, const spg_restaging *given) {
  if (spg_cuda_transposes_packs(given))
    return spg_cuda_transpose_packs(context, given);
  spg_restaging job = *given;
  if (job.rows == 1 && job.items > 1) { // many short items would each leave a tile nearly empty
    job.rows = job.items;
    job.items = 1;
    job.from.row_stride = job.from.item_stride;
    job.to.row_stride = job.to.item_stride;
  }
  if (job.conjugate || job.from.values.type != job.to.values.type)
    return start<spg_complex>(context, job);
  return with_bits_of(job.to.values.type,
                      [&](auto zero) { return start<decltype(zero)>(context, job); });
}
