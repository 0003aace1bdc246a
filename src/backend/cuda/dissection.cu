// The steps of nested dissection. Their source is shared with Vulkan, and says how each is mapped.
#include "backend/cuda/launch.cuh"

extern "C" {
#include "backend/dissection.h"
}

#include "backend/dissection_rules.h"

#define FUNCTION SPG_DEVICE
#define SHARED __shared__
#define UNROLLED_FOR _Pragma("unroll") for
#define UNSIGNED(x) uint32_t(x)
#define AT(array, i) array[i]
#define MEMBER int(threadIdx.x)
#define MEMBERS int(blockDim.x)
#define MEET __syncthreads
#define MEET_IN_SHARED __syncthreads
#define BIT_COUNT __popc
#define ATOMIC_ADD(place, value) atomicAdd(&(place), value)
#define ATOMIC_MIN(place, value) atomicMin(&(place), value)
#define ATOMIC_MAX(place, value) atomicMax(&(place), value)
#define ATOMIC_OR(place, value) atomicOr(&(place), value)
#define ATOMIC_SWAP_IF(place, expected, value) atomicCAS(&(place), expected, value)

namespace {

constexpr int VERTEX_THREADS = 256, LEAST_THREADS = 64, MOST_THREADS = 1024;

#include "backend/dissection_shared.inc"

// The steps are its methods, so that they name the arrays as a shader does.
struct Steps {
  spg_dissection_sizes given;
  const int32_t *offsets, *neighbours, *weights;
  spg_subgraph_record *records;
  int32_t *labels, *distances, *states, *gains, *lists, *owners, *table, *order;

#include "backend/dissection_search.inc"

#include "backend/dissection_refine.inc"

#include "backend/dissection_split.inc"

#include "backend/dissection_leaf.inc"
};

__global__ void run_for_vertices(Steps steps, int step) {
  int v = blockIdx.x * VERTEX_THREADS + threadIdx.x;
  if (v < steps.given.vertices)
    steps.run_for_vertex(step, v);
}

template <int STEP> __global__ __launch_bounds__(MOST_THREADS) void run_for_subgraphs(Steps steps) {
  steps.run_for_subgraph(STEP, blockIdx.x);
}

__global__ void order_leaves(Steps steps) {
  steps.order_leaf(blockIdx.x);
}

// Blocks are as large as they can be while all run at once.
Grid grid_for_subgraphs(const spargel_context *context, int64_t subgraphs) {
  int threads = MOST_THREADS;
  while (threads > LEAST_THREADS &&
         subgraphs * threads > spg_planned_processors(context) * MOST_THREADS)
    threads /= 2;
  return {subgraphs, threads};
}

spargel_status run_step(spargel_context *context, const spg_dissection *job, int step) {
  auto ints = data_of<int32_t>;
  Steps steps = {job->sizes,
                 ints(job->offsets),
                 ints(job->neighbours),
                 ints(job->weights),
                 data_of<spg_subgraph_record>(job->records),
                 ints(job->labels),
                 ints(job->distances),
                 ints(job->states),
                 ints(job->gains),
                 ints(job->lists),
                 ints(job->owners),
                 ints(job->table),
                 ints(job->order)};
  int64_t count = job->sizes.subgraphs;
  switch (step) {
  case SPG_SEARCH:
    return launch(context, run_for_subgraphs<SPG_SEARCH>, grid_for_subgraphs(context, count),
                  steps);
  case SPG_SEARCH_WIDE_LEVEL:
    return launch(context, run_for_subgraphs<SPG_SEARCH_WIDE_LEVEL>,
                  {count * job->sizes.pieces, VERTEX_THREADS}, steps);
  case SPG_REFINE:
    return launch(context, run_for_subgraphs<SPG_REFINE>, grid_for_subgraphs(context, count),
                  steps);
  case SPG_CHOOSE_LEVEL:
    return launch(context, run_for_subgraphs<SPG_CHOOSE_LEVEL>, {count, SPG_LEVEL_THREADS}, steps);
  case SPG_ORDER_LEAVES:
    return launch(context, order_leaves, {count, SPG_LARGEST_LEAF}, steps);
  default:
    return launch(context, run_for_vertices,
                  {spg_divide_up(job->sizes.vertices, VERTEX_THREADS), VERTEX_THREADS}, steps,
                  step);
  }
}

} // namespace

extern "C" const spg_dissection_ops spg_cuda_dissection_ops = {run_step, 100000, 120, 2400};
