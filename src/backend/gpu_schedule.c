#include "backend/gpu_schedule.h"

#include "backend/primitives.h"

/* Enough lanes for a typical row in one round of loads; more while the GPU has threads to spare. */
static int lane_bits_for(spg_gpu gpu, const spg_csr *A) {
  int bits = (int)spg_max(spg_bits_for(spg_divide_up(A->entries, A->rows * SPG_LANE_ENTRIES)), 1);
  while (bits < gpu.widest_lane_bits && A->rows << (bits + 1) <= gpu.resident_threads &&
         SPG_LANE_ENTRIES << bits < A->longest_row)
    bits++;
  return (int)spg_min(bits, gpu.widest_lane_bits);
}

/* Equal parts win on large matrices unless the rows are very short. A matrix that does not fill the
 * GPU is bound by latency, and there the kernel with the fewest steps wins if no row holds it up.
 */
static spargel_algorithm choose(spg_gpu gpu, const spg_csr *A) {
  int64_t longest = A->longest_row;
  if (longest < 0)
    return SPARGEL_ALGORITHM_BALANCED;
  if (longest <= SPG_LANE_ENTRIES || (longest <= 2 * SPG_LANE_ENTRIES && A->entries <= 7 * A->rows))
    return SPARGEL_ALGORITHM_THREAD_PER_ROW;
  bool small = A->entries <= 8 * gpu.resident_threads;
  bool even = longest <= 4 * SPG_LANE_ENTRIES << lane_bits_for(gpu, A);
  return small && even ? SPARGEL_ALGORITHM_LANE_GROUP : SPARGEL_ALGORITHM_BALANCED;
}

/* The long rows of a packed plan each sweep all of x. Taking their parts in order of column, the
 * highest first, reads it once, beginning with the end that the plan's other kernels left in cache.
 */
static spargel_status order_by_column(spg_arena *arena, const spg_csr *A,
                                      spg_csr_schedule *schedule) {
  spg_expr column =
      ex_load(A->columns, ex_load(schedule->cuts, ex_plus(ex_times(ex_index(), 2), 1)));
  spg_array keys;
  SPG_TRY(spg_argsort(arena, ex_sub(ex_const(A->cols), column), spg_bits_for(A->cols + 1),
                      spg_csr_parts(A), &keys, &schedule->order));
  spg_arena_drop(arena, keys);
  return SPARGEL_OK;
}

spargel_status spg_schedule_gpu_csr(spg_gpu gpu, spg_arena *arena, const spg_csr *A,
                                    spargel_type vector_type, spg_csr_schedule *schedule) {
  if (schedule->algorithm == SPARGEL_ALGORITHM_AUTO)
    schedule->algorithm = choose(gpu, A);
  if (schedule->algorithm == SPARGEL_ALGORITHM_LANE_GROUP)
    schedule->lane_bits = lane_bits_for(gpu, A);
  if (schedule->algorithm != SPARGEL_ALGORITHM_BALANCED)
    return SPARGEL_OK;
  int64_t parts = spg_csr_parts(A);
  SPG_TRY(spg_arena_alloc(arena, A->offsets.type, 2 * (parts + 1), &schedule->cuts));
  SPG_TRY(spg_arena_alloc(arena, vector_type, 2 * parts, &schedule->shares));
  schedule->finds_cuts = schedule->runs_once && parts <= gpu.most_uncut_parts;
  if (!schedule->finds_cuts)
    SPG_TRY(gpu.cut(arena->context, A, schedule->cuts));
  return spg_array_present(A->targets) && A->entries / A->rows > SPG_PART_STEPS
             ? order_by_column(arena, A, schedule)
             : SPARGEL_OK;
}

int spg_block_lane_bits(const spg_blocks *A, int widest_lane_bits) {
  int64_t mean = spg_divide_up(A->blocks, spg_divide_up(A->rows, A->size));
  return (int)spg_min(spg_bits_for(spg_divide_up(mean, SPG_LANE_ENTRIES)), widest_lane_bits);
}
