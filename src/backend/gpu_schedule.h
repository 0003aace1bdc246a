/* How the GPU back ends spread a CSR product in place. The constants give the kernels their
 * shape, so both back ends are compiled with them. */
#ifndef SPG_GPU_SCHEDULE_H
#define SPG_GPU_SCHEDULE_H

#include "backend/spmv.h"
#include "backend/traits.h"

enum {
  SPG_LANE_ENTRIES = 6, /* that a lane of a row has in flight */

  /* For SPARGEL_ALGORITHM_BALANCED, the walk through the matrix (see spg_row_after_steps) is cut
   * into parts of SPG_PART_STEPS steps. A cut that falls in a row of at most SPG_PART_SLACK entries
   * moves back to its start, so only long rows split. */
  SPG_PART_CAPACITY = 1024,
  SPG_PART_SLACK = 64,
  SPG_PART_STEPS = SPG_PART_CAPACITY - SPG_PART_SLACK
};

typedef struct {
  int64_t resident_threads;
  int widest_lane_bits; /* of the lanes that can add their sums together */
  /* Sets the row and the entry at which each part begins, and where the last ends. */
  spargel_status (*cut)(spargel_context *context, const spg_csr *A, spg_array cuts);
  /* Up to this many parts, a product that runs only once finds its cuts sooner by itself. */
  int64_t most_uncut_parts;
} spg_gpu;

static inline int64_t spg_csr_parts(const spg_csr *A) {
  return spg_divide_up(A->rows + A->entries, SPG_PART_STEPS);
}

static inline bool spg_may_split_rows(const spg_csr *A) {
  return A->longest_row < 0 || A->longest_row > SPG_PART_SLACK;
}

/* Serves as a GPU's schedule_csr. Each part gets two shares: its sums for the split row that ends
 * in it, and for the one that goes on. */
spargel_status spg_schedule_gpu_csr(spg_gpu gpu, spg_arena *arena, const spg_csr *A,
                                    spargel_type vector_type, spg_csr_schedule *schedule);

/* Returns the base-2 logarithm of the number of lanes that share a row of a block matrix. */
int spg_block_lane_bits(const spg_blocks *A, int widest_lane_bits);

#endif
