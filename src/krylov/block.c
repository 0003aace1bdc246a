/* Advances several right-hand sides together, so that they share each pass over A and over the
 * preconditioner. Only the iterations are shared. Each column has its own recurrence, and goes
 * through the same steps of column.c, refine.c and cycle.c as a column that is solved alone. */
#include <stdio.h>
#include <stdlib.h>

#include "core/host.h"
#include "krylov/driver.h"
#include "multiply/spmm_costs.h"
#include "operator/kinds.h"

enum {
  ALIGNMENT = 64,       /* of each column, in elements */
  LEAST_ROW_LENGTH = 12 /* for SpMM by A to repay the transposition of its operands */
};

/* One right-hand side of the block. */
typedef struct {
  /* These change places with the driver's while it works on this column. */
  spg_array x, b, staged;
  spg_residual residual;
  spargel_solve_result result;
  const spg_method *method;
  double b_norm, b_norm_by_rows;
  bool seems_singular;
  spg_columns callers_x;

  spg_course course;
  spg_cycle cycle;
  bool shares_cycle; /* its next cycle is planned, and is to run with the others' */
  spargel_status status;
  char message[SPG_MESSAGE_BYTES];
} member;

typedef struct spg_block {
  spg_arena arena, outer;
  spg_operator *A; /* NULL if the driver's own serves */
  spg_krylov krylov;
  spg_array checkpoint;
  spg_runs runs;
  int64_t first, count;                                          /* the columns in hand */
  spg_complex scalars[SPG_MOST_BLOCK_COLUMNS][SPG_SCALAR_COUNT]; /* after the latest run */
  member members[SPG_MOST_BLOCK_COLUMNS];
} spg_block;

/* ---- Memory ---- */

void spg_close_block(spg_driver *driver) {
  spg_block *block = driver->block;
  if (!block)
    return;
  spg_forget_recording(block->arena.context, &block->runs);
  spg_operator_destroy(block->A);
  free(block->krylov.state);
  spg_arena_free(&block->arena);
  spg_arena_free(&block->outer);
  free(block);
  driver->block = NULL;
}

spargel_status spg_update_block(spg_driver *driver) {
  return driver->block && driver->block->A ? spg_operator_update(driver->block->A, NULL)
                                           : SPARGEL_OK;
}

/* Products read the columns that have stopped too, so those must be initialized. */
static spargel_status provide_columns(spg_block *block, spg_array like, spg_array *first) {
  const spg_krylov *k = &block->krylov;
  if (spg_array_present(*first))
    return SPARGEL_OK;
  SPG_TRY(spg_arena_alloc(&block->arena, like.type, k->columns * k->stride, first));
  SPG_TRY(spg_zero(k->context, *first));
  first->count = like.count;
  return SPARGEL_OK;
}

static spargel_status provide_like(spg_arena *arena, spg_array like, spg_array *own) {
  return spg_array_present(like) ? spg_provide(arena, like.type, like.count, own) : SPARGEL_OK;
}

/* A member's residual is the system's, but for the vectors that last from step to step. */
static spargel_status provide_member(const spg_driver *driver, spg_block *block, member *one) {
  const spg_residual *residual = &driver->system->residual;
  SPG_TRY(provide_like(&block->outer, driver->x, &one->x));
  SPG_TRY(provide_like(&block->outer, driver->b, &one->b));
  SPG_TRY(provide_like(&block->arena, driver->staged, &one->staged));
  SPG_TRY(provide_like(&block->outer, residual->r.scaled, &one->residual.r.scaled));
  SPG_TRY(provide_like(&block->outer, residual->by_rows.scaled, &one->residual.by_rows.scaled));
  spg_array r = one->residual.r.scaled, by_rows = one->residual.by_rows.scaled;
  one->residual = *residual;
  one->residual.r.scaled = r;
  one->residual.by_rows.scaled = by_rows;
  return SPARGEL_OK;
}

static spargel_status provide_product(const spg_driver *driver, spg_block *block) {
  const spargel_matrix *A = driver->planned_A;
  spg_matrix_source source = {
      .A = A, .type = driver->A->type, .width = block->krylov.columns, .like = driver->A};
  bool may_share = !block->A && A && driver->A->csr;
  bool pays = may_share && A->entries >= LEAST_ROW_LENGTH * A->rows;
  if (may_share && !pays && !block->krylov.A && A->values.type == source.type &&
      source.width == SPG_MOST_BLOCK_COLUMNS)
    SPG_TRY(spg_multiplies_by_columns(block->arena.context, A, &pays));
  if (pays)
    SPG_TRY(spg_matrix_operator(block->arena.context, &source, &block->A));
  block->krylov.A = block->A ? block->A : driver->A;
  return SPARGEL_OK;
}

/* Allocates what the block does not have yet. New values may have brought another method. */
static spargel_status provide_block(const spg_driver *driver, spg_block *block) {
  const spg_method *method = driver->first_method;
  spg_krylov *k = &block->krylov;
  spg_array like = driver->krylov.x;
  SPG_TRY(spg_provide(&block->arena, SPARGEL_CF64, k->columns * SPG_SCALAR_COUNT, &k->scalars));
  k->scalars.count = SPG_SCALAR_COUNT;
  SPG_TRY(provide_columns(block, like, &k->x));
  SPG_TRY(provide_columns(block, like, &k->r));
  for (int i = 0; i < method->preconditioned_work_vectors; i++)
    SPG_TRY(provide_columns(block, like, &k->work[i]));
  if (!method->monotone)
    SPG_TRY(provide_columns(block, like, &block->checkpoint));
  if (method->prepare)
    SPG_TRY(method->prepare(k, &block->arena, &driver->options));
  for (int64_t j = 0; j < k->columns; j++)
    SPG_TRY(provide_member(driver, block, &block->members[j]));
  SPG_TRY(provide_product(driver, block));
  return spg_operator_widen(driver->M, k->columns);
}

static spargel_status open_block(spg_driver *driver, int64_t width) {
  spargel_context *context = driver->arena.context;
  spg_close_block(driver);
  spg_block *block = driver->block = spg_host_alloc(1, sizeof *block);
  if (!block)
    return SPARGEL_OUT_OF_MEMORY;
  block->arena.context = context;
  block->outer.context = driver->system->precisions.outer.context;
  block->krylov = (spg_krylov){.context = context,
                               .M = driver->M,
                               .columns = width,
                               .stride = spg_round_up(driver->system->rows, ALIGNMENT)};
  return SPARGEL_OK;
}

/* The history and the iterates are those of one column at a time. */
static bool suits_blocks(const spg_driver *driver) {
  return driver->M && driver->M->traits.prefers_blocks && driver->first_method->takes_blocks &&
         driver->system->rows > 0 && driver->options.history_capacity == 0 &&
         !(driver->options.flags & SPARGEL_SHOW_ITERATES);
}

/* A block costs the same however few of its columns are in use. */
static bool repays(const spg_block *block, int64_t columns) {
  return columns > 1 && 2 * columns >= block->krylov.columns;
}

/* Sets `count` to how many of the `left` columns to take next. If there is no memory for one, the
 * columns are solved in turn. */
static spargel_status prepare_block(spg_driver *driver, int64_t left, int64_t *count) {
  int64_t width = spg_block_width(left);
  *count = 1;
  if (width == 1 || !suits_blocks(driver))
    return SPARGEL_OK;
  spargel_status status = SPARGEL_OK;
  if (!driver->block || driver->block->krylov.columns < width)
    status = open_block(driver, width);
  if (status == SPARGEL_OK)
    status = provide_block(driver, driver->block);
  if (status != SPARGEL_OK)
    spg_close_block(driver);
  else if (repays(driver->block, width))
    *count = width;
  return status == SPARGEL_OUT_OF_MEMORY ? SPARGEL_OK : status;
}

/* ---- One member's steps ---- */

#define EXCHANGE(type, a, b)                                                                       \
  do {                                                                                             \
    type kept = (a);                                                                               \
    (a) = (b);                                                                                     \
    (b) = kept;                                                                                    \
  } while (0)

/* Turns the driver to the member's column, or back. */
static void exchange(spg_driver *driver, member *one) {
  EXCHANGE(spg_array, driver->x, one->x);
  EXCHANGE(spg_array, driver->b, one->b);
  EXCHANGE(spg_array, driver->staged, one->staged);
  EXCHANGE(spg_residual, driver->system->residual, one->residual);
  EXCHANGE(spargel_solve_result, driver->result, one->result);
  EXCHANGE(const spg_method *, driver->method, one->method);
  EXCHANGE(double, driver->b_norm, one->b_norm);
  EXCHANGE(double, driver->b_norm_by_rows, one->b_norm_by_rows);
  EXCHANGE(bool, driver->seems_singular, one->seems_singular);
  EXCHANGE(spg_columns, driver->callers_x, one->callers_x);
}

static bool is_unfinished(const member *one) {
  return one->status == SPARGEL_OK && !one->course.is_solved;
}

static void note_status(member *one, spargel_status status) {
  one->status = status;
  if (status != SPARGEL_OK)
    snprintf(one->message, sizeof one->message, "%s", spargel_last_error());
}

/* Ends a step that began with an exchange. Returns `status` if that ends the whole run. */
static spargel_status leave(spg_driver *driver, member *one, spargel_status status) {
  spg_use_scaling(driver, SPG_UNSCALED);
  exchange(driver, one);
  note_status(one, status);
  return status == SPARGEL_CANCELLED || !spg_has_iterate(status) ? status : SPARGEL_OK;
}

static spargel_status begin(spg_driver *driver, const spg_system_columns *columns, int64_t column,
                            member *one) {
  SPG_TRY(spg_begin_column(driver, columns, column));
  return spg_begin_refinement(driver, driver->first_method, &one->course);
}

/* Plans the member's next cycle, and runs it at once unless it can be shared. */
static spargel_status plan(spg_driver *driver, member *one, bool may_share) {
  SPG_TRY(spg_plan_next_cycle(driver, &one->course, &one->cycle));
  one->shares_cycle = may_share && one->cycle.attempt == 0 &&
                      !spg_array_present(driver->krylov.weights) &&
                      driver->system->residual.r.norm != 0;
  if (one->shares_cycle)
    return SPARGEL_OK;
  SPG_TRY(spg_run_cycle(driver, &one->cycle));
  return spg_judge_cycle(driver, &one->course, one->cycle.stop);
}

/* ---- A shared cycle ---- */

static bool is_running(const spg_block *block, int64_t j) {
  return j < block->count && block->members[j].shares_cycle &&
         block->members[j].cycle.stop == SPG_RUNNING;
}

/* Takes a step of cycle.c in column j. */
static spargel_status in_column(spg_driver *driver, int64_t j,
                                spargel_status (*step)(spg_driver *, spg_cycle *)) {
  spg_block *block = driver->block;
  member *one = &block->members[j];
  driver->krylov = spg_krylov_column(&block->krylov, j);
  driver->checkpoint =
      spg_array_slice(block->checkpoint, j * block->krylov.stride, block->checkpoint.count);
  exchange(driver, one);
  spargel_status status = step(driver, &one->cycle);
  exchange(driver, one);
  driver->krylov = block->krylov;
  return status;
}

/* Makes the passes skip this column. */
static spargel_status halt(const spg_krylov *column) {
  static const spg_complex scalars[SPG_SCALAR_COUNT] = {[SPG_SCALAR_STOP] = {SPG_STOP_AT_LIMIT, 0}};
  return spg_queue_upload(column->context, column->scalars, scalars);
}

static spargel_status review(spg_driver *driver, spg_cycle *now) {
  SPG_TRY(spg_review_scalars(driver, now, driver->block->scalars[driver->krylov.column]));
  if (now->stop == SPG_RUNNING)
    return SPARGEL_OK;
  SPG_TRY(spg_finish_cycle(driver, now));
  return halt(&driver->krylov);
}

/* A column that ends because another was cancelled keeps what it has gained. */
static spargel_status cancel(spg_driver *driver, spg_cycle *now) {
  now->stop = SPG_STOP_CANCELLED;
  return spg_finish_cycle(driver, now);
}

static spargel_status review_columns(spg_driver *driver, bool *any_running) {
  spg_block *block = driver->block;
  const spg_krylov *k = &block->krylov;
  bool cancelled = false;
  SPG_TRY(spg_download(k->context, spg_array_span(k->scalars, k->columns, SPG_SCALAR_COUNT),
                       block->scalars));
  for (int64_t j = 0; j < block->count && !cancelled; j++)
    if (is_running(block, j)) {
      SPG_TRY(in_column(driver, j, review));
      cancelled = block->members[j].cycle.stop == SPG_STOP_CANCELLED;
    }
  *any_running = false;
  for (int64_t j = 0; j < block->count; j++) {
    if (cancelled && is_running(block, j))
      SPG_TRY(in_column(driver, j, cancel));
    *any_running |= is_running(block, j);
  }
  return SPARGEL_OK;
}

static spargel_status iterate_together(spg_driver *driver) {
  const spg_block *block = driver->block;
  spg_plan_runs(driver);
  for (int64_t j = 0; j < block->krylov.columns; j++) {
    spg_krylov column = spg_krylov_column(&block->krylov, j);
    SPG_TRY(is_running(block, j) ? in_column(driver, j, spg_load_cycle) : halt(&column));
  }
  SPG_TRY(driver->method->start(&driver->krylov, 0));
  for (bool any_running = true; any_running;) {
    SPG_TRY(spg_queue_run(driver));
    SPG_TRY(review_columns(driver, &any_running));
  }
  return SPARGEL_OK;
}

/* The driver has the block's vectors and recording meanwhile. */
static spargel_status run_shared_cycle(spg_driver *driver) {
  spg_block *block = driver->block;
  spg_krylov own = driver->krylov;
  spg_array checkpoint = driver->checkpoint;
  driver->krylov = block->krylov;
  driver->method = driver->first_method;
  EXCHANGE(spg_runs, driver->runs, block->runs);
  spargel_status status = iterate_together(driver);
  EXCHANGE(spg_runs, driver->runs, block->runs);
  driver->krylov = own;
  driver->checkpoint = checkpoint;
  return status;
}

/* ---- The whole block ---- */

static int64_t count_unfinished(const spg_block *block) {
  int64_t count = 0;
  for (int64_t j = 0; j < block->count; j++)
    count += is_unfinished(&block->members[j]);
  return count;
}

/* Gives every unfinished column one more cycle. */
static spargel_status run_round(spg_driver *driver) {
  spg_block *block = driver->block;
  member *end = block->members + block->count;
  bool may_share = repays(block, count_unfinished(block)), any_shares = false;
  for (member *one = block->members; one < end; one++) {
    one->shares_cycle = false;
    if (!is_unfinished(one))
      continue;
    exchange(driver, one);
    SPG_TRY(leave(driver, one, plan(driver, one, may_share)));
    any_shares |= one->shares_cycle;
  }
  if (any_shares)
    SPG_TRY(run_shared_cycle(driver));
  for (member *one = block->members; one < end; one++)
    if (one->shares_cycle) {
      exchange(driver, one);
      SPG_TRY(leave(driver, one, spg_judge_cycle(driver, &one->course, one->cycle.stop)));
    }
  return SPARGEL_OK;
}

static spargel_status refine_together(spg_driver *driver, const spg_system_columns *columns) {
  spg_block *block = driver->block;
  for (int64_t j = 0; j < block->count; j++) {
    block->members[j].status = SPARGEL_OK;
    block->members[j].course.is_solved = false;
  }
  for (int64_t j = 0; j < block->count; j++) {
    member *one = &block->members[j];
    exchange(driver, one);
    SPG_TRY(leave(driver, one, begin(driver, columns, block->first + j, one)));
  }
  while (count_unfinished(block) > 0)
    SPG_TRY(run_round(driver));
  return SPARGEL_OK;
}

/* What ends the run becomes the status of every column that is not solved. */
static void solve_block(spg_driver *driver, const spg_system_columns *columns) {
  spg_block *block = driver->block;
  spargel_status status = refine_together(driver, columns);
  for (member *one = block->members; one < block->members + block->count; one++)
    if (status != SPARGEL_OK && (one->status != SPARGEL_OK || !one->course.is_solved))
      note_status(one, status);
}

static spargel_status end_member(spg_driver *driver, member *one) {
  if (one->status != SPARGEL_OK)
    spg_set_message("%s", one->message);
  exchange(driver, one);
  spargel_status status = spg_end_column(driver, one->status);
  exchange(driver, one);
  driver->result = one->result;
  return status;
}

spargel_status spg_solve_next_column(spg_driver *driver, const spg_system_columns *columns,
                                     int64_t column) {
  spg_block *block = driver->block;
  driver->columns_done = column;
  if (block && column == 0)
    block->first = block->count = 0;
  if (block && column < block->first + block->count)
    return end_member(driver, &block->members[column - block->first]);
  int64_t count;
  SPG_TRY(prepare_block(driver, columns->count - column, &count));
  if (count == 1)
    return spg_solve_column(driver, columns, column);
  driver->block->first = column;
  driver->block->count = count;
  solve_block(driver, columns);
  return end_member(driver, &driver->block->members[0]);
}
