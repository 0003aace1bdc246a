/* How threads divide a tree of fronts, and go through it. The bottom of the tree is cut into runs
 * of whole subtrees, each of which one thread takes in postorder. All threads share the fronts
 * above those, a stage at a time. */
#ifndef SPG_CPU_LDU_TREE_H
#define SPG_CPU_LDU_TREE_H

#include "backend/cpu/ldu_kernels.h"

/* What is done to each front. A shared front's work is a series of steps, and the tasks of a step
 * are independent. Every element meets the same operations as in `whole`, so its bits do not depend
 * on the number of threads. */
typedef struct {
  double (*cost)(const spg_ldu_layout *layout, const spg_ldu_front *front);
  double grain; /* the least cost that is worth waking a thread for */
  double most;  /* the greatest cost of a run */
  bool descends, has_checkpoints;
  void (*whole)(spg_cpu_ldu_job *job, const spg_ldu_front *front);
  /* Asks the caches for what `whole` will read first. */
  void (*prefetch)(const spg_cpu_ldu_job *job, const spg_ldu_front *front);
  int (*count_steps)(const spg_ldu_layout *layout, const spg_ldu_front *front);
  int64_t (*count_tasks)(const spg_ldu_layout *layout, const spg_ldu_front *front, int step);
  void (*run_task)(spg_cpu_ldu_job *job, const spg_ldu_front *front, int step, int64_t task);
} spg_cpu_traversal;

extern const spg_cpu_traversal spg_cpu_factorization, spg_cpu_forward_sweep, spg_cpu_back_sweep;

typedef struct {
  int32_t first, end; /* in the postorder */
  double cost;
} spg_cpu_run;

typedef struct {
  const spg_ldu_layout *layout;
  const int32_t *postorder;
  int threads; /* that one matrix can use */
  double cost; /* of one matrix */
  int32_t run_count, shared_count;
  spg_cpu_run *runs; /* the costliest first */
  int32_t *shared;   /* in the layout's order */
} spg_cpu_division;

/* Returns the fronts' numbers in postorder, to be released with free(), or NULL. */
int32_t *spg_cpu_list_in_postorder(const spg_ldu_layout *layout);

/* The division's layout and postorder must be set, and its threads to the most that it may have.
 * The tree is left whole if threads would take whole matrices of such a batch. Even after a
 * failure, spg_cpu_free_division must follow. */
spargel_status spg_cpu_divide_tree(spg_cpu_division *division, const spg_cpu_traversal *traversal,
                                   int64_t batch);
void spg_cpu_free_division(spg_cpu_division *division);

/* Returns how many of `threads` are to take whole matrices of a batch, or 0 if they are to share
 * each in turn. */
int spg_cpu_threads_by_matrix(const spg_cpu_division *division, const spg_cpu_traversal *traversal,
                              int64_t batch, int threads);

/* Returns the end, in `shared`, of the stage that begins at `first`. */
int32_t spg_cpu_end_of_stage(const spg_cpu_division *division, int32_t first);

/* The work of one call. `begin` gives a thread its job for a matrix, and `finish`, which may be
 * NULL, takes the job back. */
typedef struct spg_cpu_batch {
  spargel_context *context;
  const spg_cpu_division *division;
  int64_t count;
  int threads_by_matrix;
  spg_cpu_ldu_job (*begin)(const struct spg_cpu_batch *batch, int64_t matrix, int part);
  void (*finish)(const struct spg_cpu_batch *batch, int64_t matrix, const spg_cpu_ldu_job *job);
} spg_cpu_batch;

spargel_status spg_cpu_traverse(const spg_cpu_batch *batch, const spg_cpu_traversal *traversal);

#endif
