// Copies dense matrices into another layout or type. A block passes a tile through shared memory, so
// that it can follow each side's own order. Bound by memory.
#include "backend/cuda/dense.cuh"

namespace {

constexpr int THREAD_BITS = 8, THREADS = 1 << THREAD_BITS, NARROWEST_BITS = 2;

// Of the elements in a tile.
template <class Element> constexpr int TILE_BITS = sizeof(Element) <= 4 ? 12 : 11;

// The elements of a tile that one thread takes, so that a warp's are adjacent on one side.
template <int BITS> struct Walk {
  int row, column, inner_bits;
  bool by_rows;

  SPG_DEVICE Walk(const spg_strided &side, int width_bits)
      : inner_bits(side.column_stride == 1 ? width_bits : BITS - width_bits),
        by_rows(side.column_stride == 1) {}

  SPG_DEVICE void go_to(int step) {
    int i = step * THREADS + threadIdx.x;
    int inner = i & ((1 << inner_bits) - 1), outer = i >> inner_bits;
    row = by_rows ? outer : inner;
    column = by_rows ? inner : outer;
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

template <class Element>
__global__ void __launch_bounds__(THREADS)
    restage(const __grid_constant__ spg_restaging job, Places places, int width_bits) {
  constexpr int BITS = TILE_BITS<Element>, STEPS = 1 << (BITS - THREAD_BITS);
  constexpr int TOGETHER = std::is_same_v<Element, spg_complex> ? 1 : STEPS;
  __shared__ Element tile[(1 << BITS) + (1 << (BITS - NARROWEST_BITS))];
  Place place = places.of_block();
  int64_t top = (int64_t)place.down << (BITS - width_bits), left = (int64_t)place.across << width_bits;
  int rows = (int)min(job.rows - top, int64_t{1} << BITS);
  int cols = (int)min(job.cols - left, int64_t{1} << BITS), pitch = (1 << width_bits) + 1;
  const void *from = spg_data(job.from.values), *picks = spg_data(job.picks);
  int64_t origin = place.item * job.from.item_stride + top * job.from.row_stride;
  Walk<BITS> in(job.from, width_bits), out(job.to, width_bits);
#pragma unroll 1
  for (int first = 0; first < STEPS; first += TOGETHER) {
    Element elements[TOGETHER] = {};
#pragma unroll
    for (int i = 0; i < TOGETHER; i++) {
      in.go_to(first + i);
      int64_t column = in.row < rows && in.column < cols ? left + in.column : -1;
      if (picks && column >= 0)
        column = spg_index_at(picks, job.picks.type, column);
      if (column >= 0)
        elements[i] = read<Element>(
            job, from, origin + in.row * job.from.row_stride + column * job.from.column_stride);
    }
#pragma unroll
    for (int i = 0; i < TOGETHER; i++) {
      in.go_to(first + i);
      tile[in.row * pitch + in.column] = elements[i];
    }
  }
  __syncthreads();
  origin = place.item * job.to.item_stride + top * job.to.row_stride + left * job.to.column_stride;
#pragma unroll TOGETHER
  for (int step = 0; step < STEPS; step++) {
    out.go_to(step);
    if (out.row < rows && out.column < cols)
      write(job, spg_data(job.to.values),
            origin + out.row * job.to.row_stride + out.column * job.to.column_stride,
            tile[out.row * pitch + out.column]);
  }
}

template <class Element> spargel_status start(spargel_context *context, const spg_restaging &job) {
  constexpr int BITS = TILE_BITS<Element>, SQUARE_BITS = 6;
  int width_bits = (int)spg_max(
      spg_min(spg_max(SQUARE_BITS, BITS - spg_bits_for(job.rows)), spg_bits_for(job.cols)),
      NARROWEST_BITS);
  Places places = {job.items, spg_divide_up(job.rows, 1 << (BITS - width_bits)),
                   spg_divide_up(job.cols, 1 << width_bits)};
  return launch(context, restage<Element>, {places.count(), THREADS}, job, places, width_bits);
}

} // namespace

spargel_status spg_cuda_restage(spargel_context *context, const spg_restaging *given) {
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
