// Transposes dense matrices of elements so narrow that one load for each would be the bound. A
// thread turns a square over in its registers, and moves each of its lines as one pack. Bound by
// memory.
#include "backend/cuda/dense.cuh"

namespace {

// A warp has ACROSS by WARP / ACROSS squares, so that it reads and writes whole sectors.
constexpr int THREADS = 128, ACROSS = 8, DOWN = THREADS / ACROSS;

// Both sides are by rows here. The source has `down` by `across` squares.
template <class Element>
__global__ void __launch_bounds__(THREADS)
    transpose(const Dense<Element> from, const Dense<Element> to, int64_t down, int64_t across,
              Places places) {
  constexpr int N = Pack<Element>::SIZE;
  Place place = places.of_block();
  int64_t i = (int64_t)place.down * DOWN + threadIdx.x / ACROSS;
  int64_t j = (int64_t)place.across * ACROSS + threadIdx.x % ACROSS;
  await_earlier_work();
  admit_later_work();
  if (i >= down || j >= across)
    return;
  Pack<Element> square[N];
#pragma unroll
  for (int k = 0; k < N; k++)
    square[k] = same_bits<Pack<Element>>(
        load_fresh(reinterpret_cast<const uint4 *>(from.row(place.item, i * N + k)) + j));
#pragma unroll
  for (int k = 0; k < N; k++) {
    Pack<Element> line;
#pragma unroll
    for (int l = 0; l < N; l++)
      line.at[l] = square[l].at[k];
    auto *row = const_cast<Element *>(to.row(place.item, j * N + k));
    reinterpret_cast<uint4 *>(row)[i] = same_bits<uint4>(line);
  }
}

template <class Element> bool has_whole_squares(const spg_restaging &job) {
  return (job.rows | job.cols) % Pack<Element>::SIZE == 0 &&
         Dense<Element>(as_stored(job.from)).aligned && Dense<Element>(as_stored(job.to)).aligned;
}

template <class Element> spargel_status start(spargel_context *context, const spg_restaging &job) {
  bool from_rows = job.from.column_stride == 1;
  int64_t down = (from_rows ? job.rows : job.cols) / Pack<Element>::SIZE;
  int64_t across = (from_rows ? job.cols : job.rows) / Pack<Element>::SIZE;
  Places places = {job.items, spg_divide_up(down, DOWN), spg_divide_up(across, ACROSS)};
  return launch(context, transpose<Element>, early({places.count(), THREADS}),
                Dense<Element>(as_stored(job.from)), Dense<Element>(as_stored(job.to)), down,
                across, places);
}

} // namespace

bool spg_cuda_transposes_packs(const spg_restaging *job) {
  constexpr int SHORTEST_SIDE = 128; // fewer lines would leave most of a block idle
  size_t size = spargel_type_size(job->to.values.type);
  bool turns = (job->from.column_stride == 1 && job->to.row_stride == 1) ||
               (job->from.row_stride == 1 && job->to.column_stride == 1);
  return turns && size <= 2 && job->from.values.type == job->to.values.type && !job->picks.buffer &&
         spg_min(job->rows, job->cols) >= SHORTEST_SIDE &&
         (size == 1 ? has_whole_squares<uint8_t>(*job) : has_whole_squares<uint16_t>(*job));
}

spargel_status spg_cuda_transpose_packs(spargel_context *context, const spg_restaging *job) {
  return spargel_type_size(job->to.values.type) == 1 ? start<uint8_t>(context, *job)
                                                     : start<uint16_t>(context, *job);
}
