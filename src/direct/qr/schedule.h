/* The shape of each stage's fronts, and where they lie. A front's rows depend on the ranks of its
 * children, so the stages after one whose live columns were not as predicted are planned again.
 * Every back end runs this one schedule. */
#ifndef SPG_QR_SCHEDULE_H
#define SPG_QR_SCHEDULE_H

#include "direct/qr/analysis.h"

typedef struct {
  int64_t first_slot;
  int32_t rows, tallest;
  int64_t workspace, factors; /* in elements */
} spg_stage_size;

typedef struct {
  spg_pool pool;
  const spg_analysis *analysis;
  int threads;
  bool keep_q;

  int64_t widest; /* the most columns in one stage */
  spg_front *fronts;
  spg_strip *strips;
  spg_stage_size *sizes;
  /* For each row of each front: its row of the permuted matrix; and, if it is passed on, its row in
   * the parent. */
  int32_t *slots, *destinations;
  int32_t *stairs;     /* for each column of the latest stage, the rows that begin by then */
  int32_t *row_places; /* for each row of the permuted matrix, its row in its front */

  /* Sums over the singletons and the stages that are settled. */
  int64_t rank, r_entries, q_entries;
  double flops; /* as if the values were real */
} spg_schedule;

/* `schedule` starts with its analysis, threads and keep_q, and needs spg_close_schedule whatever
 * this returns. */
spargel_status spg_open_schedule(spg_schedule *schedule);
void spg_close_schedule(spg_schedule *schedule);

/* Forgets that this stage and the later ones were settled. */
void spg_rewind_schedule(spg_schedule *schedule, int32_t stage);

/* Gives a stage's fronts their rows, and their places in a workspace. */
void spg_plan_stage(spg_schedule *schedule, int32_t stage);

/* Sets where each entry in the stage's own rows goes in the workspace. `targets` is of `type`. */
void spg_aim_entries(const spg_schedule *schedule, int32_t stage, spargel_type type, void *targets);

/* Once the strips say which columns are live, sets the ranks and the places in the factors. */
void spg_settle_stage(spg_schedule *schedule, int32_t stage);

/* Plans and settles every stage as if no column that has rows were dependent. */
void spg_predict_schedule(spg_schedule *schedule);

/* Sets, for each column of the permuted matrix, the slot of its row of R, or -1 if it has none. */
void spg_find_r_slots(const spg_schedule *schedule, int32_t *r_slots);

/* The first entry of the permuted matrix that belongs to a stage, which may be one past the last.
 */
static inline int32_t spg_first_entry(const spg_analysis *analysis, int32_t stage) {
  return analysis->permuted.offsets[analysis->own_rows[analysis->starts[stage].front]];
}

#endif
