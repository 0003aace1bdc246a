/* The order of the kernels on one front, whole or cut into tasks. A task that completes a diagonal
 * tile goes on to use it, while other threads finish the step. */
#include <math.h>

#include "backend/cpu/ldu_tree.h"

static spg_cpu_range pivots_from(const spg_ldu_front *front, int32_t first) {
  return (spg_cpu_range){first, front->pivots};
}

static spg_cpu_range update_rows(const spg_ldu_front *front) {
  return (spg_cpu_range){front->pivots, front->size};
}

static bool has_any(spg_cpu_range range) {
  return range.first < range.end;
}

static int64_t count_pieces(spg_cpu_range range, int size) {
  int32_t count = range.end - range.first;
  return count <= size ? count > 0 : spg_divide_up(count, size);
}

static spg_cpu_range piece_of(spg_cpu_range range, int size, int64_t piece) {
  int64_t first = range.first + piece * size;
  return (spg_cpu_range){(int32_t)first, (int32_t)spg_min(first + size, range.end)};
}

static int count_strips(const spg_ldu_layout *layout, const spg_ldu_front *front) {
  return (int)count_pieces(pivots_from(front, 0), layout->storage.tile);
}

/* The rows below a strip's tile are cut into pieces: first the later pivots, and then the rest. */
static int64_t count_below(const spg_ldu_layout *layout, const spg_ldu_front *front, int32_t top,
                           int size) {
  spg_cpu_range later = pivots_from(front, spg_cpu_strip_at(layout, front, top).end);
  return count_pieces(later, size) + count_pieces(update_rows(front), size);
}

static spg_cpu_range piece_below(const spg_ldu_layout *layout, const spg_ldu_front *front,
                                 int32_t top, int size, int64_t piece) {
  spg_cpu_range later = pivots_from(front, spg_cpu_strip_at(layout, front, top).end);
  int64_t count = count_pieces(later, size);
  return piece < count ? piece_of(later, size, piece)
                       : piece_of(update_rows(front), size, piece - count);
}

/* Beyond the first few lines, the processor's own prefetching takes over. */
SPG_INLINE void prefetch_elements(const void *array, int64_t first, int64_t count, int64_t size) {
  enum { LINE = 64, MOST = 32 * LINE };
  const char *start = (const char *)array + first * size;
  for (int64_t at = 0, end = spg_min(count * size, MOST); at < end + LINE - 1; at += LINE)
    __builtin_prefetch(start + spg_min(at, end));
}

SPG_INLINE void prefetch_panel(const spg_cpu_ldu_job *job, const spg_ldu_front *front, int side) {
  int64_t size =
      spg_strips_size(spg_padded_rows(front->size), job->layout->storage.tile, front->pivots);
  prefetch_elements(job->panels, front->panel + side * size, size, job->element_size);
}

/* `numbers` is the layout's rows or relatives. */
SPG_INLINE void prefetch_rows(const spg_cpu_ldu_job *job, const spg_ldu_front *front,
                              const int32_t *numbers) {
  int32_t count = front->size - front->pivots;
  if (count > 0)
    prefetch_elements(numbers, front->first_row, count, sizeof *numbers);
  if (count > 0 && job->sums)
    prefetch_elements(job->sums, front->first_row, count, job->element_size);
}

/* ---- The factorization ---- */

enum { ADDED_COLUMNS = 32, ELIMINATED_ROWS = 96 }; /* in a task */

/* In multiplications, with what moving the front and starting on it are worth. */
static double factorization_cost(const spg_ldu_layout *layout, const spg_ldu_front *front) {
  double size = front->size, rest = front->size - front->pivots;
  double products = (size * size * size - rest * rest * rest) / 6;
  return (products + 8 * size * size + 4000) * spg_side_count(layout->symmetry) *
         (spg_is_complex(layout->type) ? 4 : 1);
}

static void prefetch_front(const spg_cpu_ldu_job *job, const spg_ldu_front *front) {
  for (int side = 0; side < spg_side_count(job->layout->symmetry); side++)
    prefetch_panel(job, front, side);
  prefetch_rows(job, front, job->layout->relatives);
  __builtin_prefetch(&job->places[front - job->layout->fronts]);
}

/* The children are added to the update matrix last, so that it need not be zeroed first. */
static void factorize_whole(spg_cpu_ldu_job *job, const spg_ldu_front *front) {
  const spg_cpu_ldu_kernels *kernels = job->kernels;
  spg_cpu_range rest = update_rows(front);
  if (front->child_count > 0)
    kernels->extend_add(job, front, pivots_from(front, 0));
  for (int32_t top = 0; top < front->pivots; top += job->layout->storage.tile) {
    spg_cpu_range later = pivots_from(front, spg_cpu_strip_at(job->layout, front, top).end);
    kernels->factorize_tile(job, front, top);
    if (has_any(rest)) {
      kernels->eliminate_rows(job, front, top, rest);
      kernels->update(job, front, top, rest, rest);
    }
    if (has_any(later)) {
      kernels->eliminate_rows(job, front, top, later);
      kernels->update(job, front, top, later, later);
      kernels->update(job, front, top, rest, later);
    }
  }
  if (front->child_count > 0)
    kernels->extend_add(job, front, rest);
}

/* The first two steps add the children to the panel and factorize its first tile. Each strip then
 * has two, for its rows and its update. The last adds the children to the update matrix. */
static int count_factorization_steps(const spg_ldu_layout *layout, const spg_ldu_front *front) {
  return 2 * count_strips(layout, front) + 3;
}

static int64_t count_factorization_tasks(const spg_ldu_layout *layout, const spg_ldu_front *front,
                                         int step) {
  int32_t tile = layout->storage.tile, top = (step / 2 - 1) * tile;
  if (step < 2)
    return step ? 1 : count_pieces(pivots_from(front, 0), ADDED_COLUMNS);
  if (top >= front->pivots)
    return count_pieces(update_rows(front), ADDED_COLUMNS);
  if (step % 2 == 0)
    return count_below(layout, front, top, ELIMINATED_ROWS);
  int64_t blocks = count_below(layout, front, top, tile);
  return blocks * (blocks + 1) / 2;
}

/* The tasks of an update are the blocks of a lower triangle, row by row. */
static void update_block(spg_cpu_ldu_job *job, const spg_ldu_front *front, int32_t top,
                         int64_t task) {
  int32_t tile = job->layout->storage.tile;
  int64_t i = (int64_t)((sqrt(8 * (double)task + 1) - 1) / 2), j = task - i * (i + 1) / 2;
  job->kernels->update(job, front, top, piece_below(job->layout, front, top, tile, i),
                       piece_below(job->layout, front, top, tile, j));
  if (task == 0 && top + tile < front->pivots)
    job->kernels->factorize_tile(job, front, top + tile);
}

static void run_factorization_task(spg_cpu_ldu_job *job, const spg_ldu_front *front, int step,
                                   int64_t task) {
  const spg_cpu_ldu_kernels *kernels = job->kernels;
  int32_t top = (step / 2 - 1) * job->layout->storage.tile;
  if (step == 0)
    kernels->extend_add(job, front, piece_of(pivots_from(front, 0), ADDED_COLUMNS, task));
  else if (step == 1)
    kernels->factorize_tile(job, front, 0);
  else if (top >= front->pivots)
    kernels->extend_add(job, front, piece_of(update_rows(front), ADDED_COLUMNS, task));
  else if (step % 2 == 0)
    kernels->eliminate_rows(job, front, top,
                            piece_below(job->layout, front, top, ELIMINATED_ROWS, task));
  else
    update_block(job, front, top, task);
}

const spg_cpu_traversal spg_cpu_factorization = {.cost = factorization_cost,
                                                 .grain = 0x1p20,
                                                 .most = 0x1p31,
                                                 .has_checkpoints = true,
                                                 .whole = factorize_whole,
                                                 .prefetch = prefetch_front,
                                                 .count_steps = count_factorization_steps,
                                                 .count_tasks = count_factorization_tasks,
                                                 .run_task = run_factorization_task};

/* ---- The forward substitution ---- */

/* In elements read. */
static double sweep_cost(const spg_ldu_layout *layout, const spg_ldu_front *front) {
  return (front->pivots + 4.0) * (front->size - front->pivots / 2.0) + 100;
}

static void prefetch_forward(const spg_cpu_ldu_job *job, const spg_ldu_front *front) {
  prefetch_panel(job, front, job->transposed);
  prefetch_rows(job, front, job->layout->relatives);
}

static void forward_whole(spg_cpu_ldu_job *job, const spg_ldu_front *front) {
  job->kernels->add_sums(job, front);
  for (int32_t top = 0; top < front->pivots; top += job->layout->storage.tile) {
    spg_cpu_range later = pivots_from(front, spg_cpu_strip_at(job->layout, front, top).end);
    job->kernels->solve_tile(job, front, top);
    if (has_any(later))
      job->kernels->subtract_columns(job, front, top, later);
    if (has_any(update_rows(front)))
      job->kernels->subtract_columns(job, front, top, update_rows(front));
  }
}

/* After the first step, each has a strip. */
static int count_forward_steps(const spg_ldu_layout *layout, const spg_ldu_front *front) {
  return 1 + count_strips(layout, front);
}

static int64_t count_forward_tasks(const spg_ldu_layout *layout, const spg_ldu_front *front,
                                   int step) {
  int32_t tile = layout->storage.tile;
  return step ? count_below(layout, front, (step - 1) * tile, tile) : 1;
}

static void run_forward_task(spg_cpu_ldu_job *job, const spg_ldu_front *front, int step,
                             int64_t task) {
  int32_t tile = job->layout->storage.tile, top = (step - 1) * tile;
  if (step == 0)
    job->kernels->add_sums(job, front);
  else
    job->kernels->subtract_columns(job, front, top,
                                   piece_below(job->layout, front, top, tile, task));
  if (task == 0 && top + tile < front->pivots)
    job->kernels->solve_tile(job, front, top + tile);
}

const spg_cpu_traversal spg_cpu_forward_sweep = {.cost = sweep_cost,
                                                 .grain = 0x1p15,
                                                 .most = INFINITY,
                                                 .whole = forward_whole,
                                                 .prefetch = prefetch_forward,
                                                 .count_steps = count_forward_steps,
                                                 .count_tasks = count_forward_tasks,
                                                 .run_task = run_forward_task};

/* ---- The back substitution ---- */

enum { DOTTED_COLUMNS = 32 }; /* in a task */

static spg_cpu_range strip_number(const spg_ldu_layout *layout, const spg_ldu_front *front,
                                  int64_t strip) {
  return spg_cpu_strip_at(layout, front, (int32_t)strip * layout->storage.tile);
}

static void prefetch_back(const spg_cpu_ldu_job *job, const spg_ldu_front *front) {
  prefetch_panel(job, front, spg_cpu_back_side(job));
  prefetch_rows(job, front, job->layout->rows);
}

static void back_whole(spg_cpu_ldu_job *job, const spg_ldu_front *front) {
  const spg_ldu_layout *layout = job->layout;
  job->kernels->divide_and_gather(job, front);
  for (int strips = count_strips(layout, front), s = strips - 1; s >= 0; s--) {
    spg_cpu_range columns = strip_number(layout, front, s);
    if (has_any(update_rows(front)))
      job->kernels->subtract_dots(job, front, update_rows(front), columns);
    for (int known = strips - 1; known > s; known--)
      job->kernels->subtract_dots(job, front, strip_number(layout, front, known), columns);
    job->kernels->solve_tile_back(job, front, columns.first);
  }
}

/* The second step subtracts the rows that are no pivots. Each later one solves with a tile, from
 * the last, and subtracts the rows of the tile that was solved before. */
static int count_back_steps(const spg_ldu_layout *layout, const spg_ldu_front *front) {
  return 2 + count_strips(layout, front);
}

static int64_t count_back_tasks(const spg_ldu_layout *layout, const spg_ldu_front *front,
                                int step) {
  if (step == 1)
    return has_any(update_rows(front)) ? count_pieces(pivots_from(front, 0), DOTTED_COLUMNS) : 0;
  return step < 3 ? 1 : count_strips(layout, front) - (step - 2);
}

static void run_back_task(spg_cpu_ldu_job *job, const spg_ldu_front *front, int step,
                          int64_t task) {
  const spg_ldu_layout *layout = job->layout;
  int known = count_strips(layout, front) - (step - 2);
  if (step == 0) {
    job->kernels->divide_and_gather(job, front);
  } else if (step == 1) {
    job->kernels->subtract_dots(job, front, update_rows(front),
                                piece_of(pivots_from(front, 0), DOTTED_COLUMNS, task));
  } else {
    spg_cpu_range columns = strip_number(layout, front, known - 1 - task);
    if (step > 2)
      job->kernels->subtract_dots(job, front, strip_number(layout, front, known), columns);
    if (task == 0)
      job->kernels->solve_tile_back(job, front, columns.first);
  }
}

const spg_cpu_traversal spg_cpu_back_sweep = {.cost = sweep_cost,
                                              .grain = 0x1p15,
                                              .most = INFINITY,
                                              .descends = true,
                                              .whole = back_whole,
                                              .prefetch = prefetch_back,
                                              .count_steps = count_back_steps,
                                              .count_tasks = count_back_tasks,
                                              .run_task = run_back_task};
