// One level of a breadth-first search. A group of lanes owns a vertex and each lane an edge, so
// that their loads overlap. Bound by the launch, and by a chain of five dependent accesses.
#include "backend/cuda/launch.cuh"

extern "C" {
#include "backend/breadth_first.h"
}

namespace {

constexpr int THREADS = 256, BLOCKS_A_PROCESSOR = 2;

__global__ void expand_level(const int32_t *offsets, const int32_t *neighbours, int32_t *distances,
                             const int32_t *level, int32_t *next, int32_t *widths, int lane_bits,
                             int32_t distance) {
  int thread = blockIdx.x * THREADS + threadIdx.x, lanes = 1 << lane_bits;
  int stride = gridDim.x * THREADS >> lane_bits, width = widths[0];
  for (int64_t slot = thread >> lane_bits; slot < width; slot += stride) {
    int32_t v = level[slot];
    for (int64_t k = int64_t{offsets[v]} + (thread & (lanes - 1)), end = offsets[v + 1]; k < end;
         k += lanes) {
      int32_t u = neighbours[k];
      if (atomicCAS(&distances[u], -1, distance) == -1)
        next[atomicAdd(&widths[1], 1)] = u;
    }
  }
}

spargel_status launch_expand_level(spargel_context *context, const spg_breadth_first *search,
                                   spg_array level, spg_array next, int step, int32_t distance) {
  return launch(
      context, expand_level, {BLOCKS_A_PROCESSOR * spg_planned_processors(context), THREADS},
      data_of<const int32_t>(search->offsets), data_of<const int32_t>(search->neighbours),
      data_of<int32_t>(search->distances), data_of<const int32_t>(level), data_of<int32_t>(next),
      data_of<int32_t>(search->widths) + step, search->lane_bits, distance);
}

} // namespace

extern "C" const spg_breadth_first_ops spg_cuda_breadth_first_ops = {launch_expand_level, 1200};
