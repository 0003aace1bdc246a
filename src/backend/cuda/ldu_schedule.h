/* CUDA's plan of an L D U factorization and its substitutions. Each is a list of tasks, in which a
 * task needs only earlier ones. A block draws a ticket for the next task, and waits for what it
 * needs by polling counters. So every task that it waits for has a block already. */
#ifndef SPG_CUDA_LDU_SCHEDULE_H
#define SPG_CUDA_LDU_SCHEDULE_H

#include "backend/cuda/state.h"

#ifdef __cplusplus
extern "C" {
#endif

#include "backend/ldu_tiles.h"
#include "core/arena.h"

/* A launch ends after about this many multiplications, so that a monitor is heard. */
#define SPG_LDU_SPAN_MULTIPLICATIONS 0x1p39

enum {
  SPG_LDU_GROUP = 4,       /* the right-hand sides that a block takes, if there are several */
  SPG_LDU_GROUPS = 8,      /* and the groups in one launch, for a single matrix */
  SPG_LDU_TILE_PADDING = 4 /* of a column in shared memory, which keeps loads in different banks */
};

/* A "line" is one row of a front's tiles. */
typedef struct {
  int64_t panel, first_row, update;
  int32_t size, pivots, first_pivot, parent;
  int32_t first_line;
  int32_t child_tiles, child_lines; /* the tasks of its children, to factorize and to solve */
  int32_t unused;
} spg_cuda_front;

/* To factorize, a tile; on the second side if `row` is less than `column`. To solve, a line. */
typedef struct {
  int32_t front;
  int16_t row, column;
  int32_t first_part, part_count;
} spg_cuda_task;

typedef struct {
  spg_cuda_task *tasks;
  int64_t count;
  spg_array array;
} spg_cuda_task_list;

/* The tasks up to `end` are launched together. */
typedef struct {
  int64_t end;
  double multiplications;
} spg_cuda_span;

struct spg_ldu_schedule {
  spg_arena arena;
  const spg_ldu_layout *layout;
  int64_t batch, line_count;
  spg_pool until_open; /* holds the host's arrays of the tiles, fronts and tasks */
  spg_ldu_tiles tiles;
  spg_cuda_front *host_fronts;
  spg_cuda_task_list factorization, forward, backward;
  spg_cuda_span *spans;
  int64_t span_count;
  double multiplications;
  spg_array fronts, parts, rows, pairs, workspace;
  spg_array counters; /* the ticket, and then a set for each matrix or group of right-hand sides */
};

/* In a set: two for each front, and two for each line. */
static inline int64_t spg_counter_count(const spg_ldu_schedule *schedule) {
  return 2 * (schedule->layout->front_count + schedule->line_count);
}

static inline int64_t spg_groups_at_once(const spg_ldu_schedule *schedule) {
  return schedule->batch > 1 ? 1 : SPG_LDU_GROUPS;
}

/* Two tiles and a few columns. */
static inline int64_t spg_ldu_shared_bytes(int32_t tile, spargel_type type) {
  return (2 * tile + 8) * (int64_t)(tile + SPG_LDU_TILE_PADDING) * (int64_t)spargel_type_size(type);
}

spargel_status spg_cuda_ldu_factorize(spg_ldu_schedule *schedule, const spg_ldu_factors *factors);
spargel_status spg_cuda_ldu_solve(spg_ldu_schedule *schedule, const spg_ldu_factors *factors,
                                  const spg_ldu_vectors *vectors);

#ifdef __cplusplus
}
#endif

#endif
