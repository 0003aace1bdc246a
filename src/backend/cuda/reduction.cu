// Reductions. A group of neighbouring lanes owns a segment, so a warp reads consecutive values, and
// no segment is longer than SPG_GPU_PIECE. A lane loads several values before it uses any. Bound by
// memory where double precision is quick.
#include "backend/cuda/launch.cuh"

extern "C" {
#include "backend/reduction_steps.h"
}

namespace {

constexpr int THREADS = 256;

// One lane's part of a segment: every `step`-th element from `first` up to `end`.
struct Share {
  int64_t segment, first, end;
  int step;
  bool leads; // it writes the segment's result

  SPG_DEVICE Share(const spg_segments &segments, int lane_bits) : step(1 << lane_bits) {
    int lane = threadIdx.x & (step - 1);
    segment = ((int64_t)blockIdx.x * THREADS + threadIdx.x) >> lane_bits;
    bool exists = segment < segments.count;
    spg_range range = exists ? spg_segment_range(&segments, segment) : spg_range{0, 0};
    first = range.first + lane;
    end = range.end;
    leads = exists && lane == 0;
  }
};

// Merges the lanes' partial results. Only the first `words` of each can be other than zero. All 32
// lanes must call it.
SPG_DEVICE void finish(spg_fold fold, int words, const spg_reduction &job, const Share &share,
                       spg_partial total) {
  for (int distance = share.step / 2; distance > 0; distance /= 2) {
    spg_partial other = {shuffle_xor(total.x, distance),
                         words > 1 ? shuffle_xor(total.y, distance) : 0,
                         words > 2 ? shuffle_xor(total.z, distance) : 0};
    total = spg_merge_partials(fold, &job, total, other);
  }
  if (share.leads)
    spg_finish_segment(fold, &job, share.segment, total);
}

template <spg_fold FOLD, class Real>
__global__ __launch_bounds__(THREADS) void reduce_reals(const __grid_constant__ spg_reduction job,
                                                        int lane_bits) {
  constexpr int ITEMS = FOLD == SPG_FOLD_SUM ? 8 : 4;
  Share share(job.segments, lane_bits);
  const Real *values = static_cast<const Real *>(spg_data(job.values)) + share.first;
  const Real *others =
      FOLD == SPG_FOLD_DOT ? static_cast<const Real *>(spg_data(job.others)) + share.first : values;
  int length = (int)(share.end - share.first);
  spg_partial total = spg_empty_partial(FOLD);
  for (int at = 0; at < length; at += ITEMS * share.step) {
    Real value[ITEMS], other[ITEMS];
#pragma unroll
    for (int i = 0; i < ITEMS; i++) {
      int k = at + i * share.step;
      value[i] = k < length ? load(values + k) : 0;
      other[i] = FOLD == SPG_FOLD_DOT && k < length ? load(others + k) : 0;
    }
#pragma unroll
    for (int i = 0; i < ITEMS; i++) {
      int k = at + i * share.step;
      if (FOLD < SPG_FOLD_EXTREME || k < length) // a zero changes no sum
        total = spg_merge_partials(
            FOLD, &job, total, spg_partial_of(FOLD, {value[i], 0}, {other[i], 0}, share.first + k));
    }
  }
  finish(FOLD, FOLD < SPG_FOLD_NORM_2 ? 1 : SPG_PARTIAL_WORDS, job, share, total);
}

// For the other types, and for the partial results of an earlier launch.
__global__ __launch_bounds__(THREADS) void reduce_any(const __grid_constant__ spg_reduction job,
                                                      int lane_bits) {
  Share share(job.segments, lane_bits);
  spg_partial total = spg_empty_partial(job.fold);
  for (int64_t k = share.first; k < share.end; k += share.step)
    total = spg_merge_partials(job.fold, &job, total,
                               spg_element_of(job.fold, SPARGEL_TYPE_DEFAULT, &job, k));
  finish(job.fold, SPG_PARTIAL_WORDS, job, share, total);
}

__global__ __launch_bounds__(THREADS) void normalize_values(spg_segments segments, int lane_bits,
                                                            spg_array owners, spg_array partials,
                                                            spg_array values) {
  Share share(segments, lane_bits);
  if (share.first >= share.end)
    return;
  spg_partial line = spg_owner_of(partials, owners, share.segment);
  for (int64_t k = share.first; k < share.end; k += share.step)
    spg_normalize_value(values, k, line);
}

using Kernel = void (*)(spg_reduction, int);

template <class Real> Kernel kernel_for(spg_fold fold) {
  const Kernel kernels[] = {
      reduce_reals<SPG_FOLD_SUM, Real>,         reduce_reals<SPG_FOLD_DOT, Real>,
      reduce_reals<SPG_FOLD_COUNT, Real>,       reduce_reals<SPG_FOLD_NORM_1, Real>,
      reduce_reals<SPG_FOLD_NORM_2, Real>,      reduce_reals<SPG_FOLD_EXTREME, Real>,
      reduce_reals<SPG_FOLD_EXTREME_ABS, Real>, reduce_reals<SPG_FOLD_SOFTMAX, Real>};
  return kernels[fold];
}

Grid grid_for(const spg_segments &segments, int lane_bits) {
  return {spg_divide_up(segments.count << lane_bits, THREADS), THREADS};
}

spargel_status reduce(spargel_context *context, const spg_reduction *job) {
  int lane_bits = spg_lane_bits(&job->segments, WARP);
  Kernel kernel = !spg_has_usual_values(job)        ? reduce_any
                  : job->values.type == SPARGEL_F64 ? kernel_for<double>(job->fold)
                                                    : kernel_for<float>(job->fold);
  return launch(context, kernel, grid_for(job->segments, lane_bits), *job, lane_bits);
}

spargel_status normalize(spargel_context *context, const spg_segments *segments, spg_array owners,
                         spg_array partials, spg_array values) {
  int lane_bits = spg_lane_bits(segments, WARP);
  return launch(context, normalize_values, grid_for(*segments, lane_bits), *segments, lane_bits,
                owners, partials, values);
}

} // namespace

extern "C" const spg_reduction_ops spg_cuda_reduction_ops = {nullptr, reduce, normalize};
