#include "backend/vulkan/ldu_tasks.h"

#include <stdlib.h>

#include "core/host.h"

enum {
  TILE = SPG_VK_TILE,
  /* A column of pivots is updated by this many strips at a time, so that products are long. */
  DELAYED_STRIPS = 4,
  /* Tiles of an update matrix go in bands of this many columns, which share operands in cache. */
  BAND = 8,
  LONG_PRODUCT = 2 * TILE,
  /* The tiles of a vector that one workgroup solves in a substitution. */
  SOLVED_TILES = 4
};

/* A front, measured in tiles. */
typedef struct {
  int32_t number, strips, across;
} shape;

typedef struct {
  const spg_ldu_tiles *tiles;
  int64_t plenty;
  spg_vk_ldu_tasks *list;
  spg_vk_ldu_launch open; /* the tasks that are in no launch yet */
  /* The stage's fronts of several tiles. Those with the most strips come first, so that the longest
   * tasks start first, and each step concerns the first few. */
  shape *large;
  int32_t large_count;
} lister;

static void add_task(lister *l, spg_vk_task task, double multiplications) {
  if (l->list->tasks)
    l->list->tasks[l->list->task_count] = task;
  l->list->task_count++;
  l->open.task_count++;
  l->open.multiplications += multiplications;
}

static void end_launch(lister *l, spg_vk_ldu_kernel kernel) {
  if (l->open.task_count == 0)
    return;
  l->open.kernel = kernel;
  if (l->list->launches)
    l->list->launches[l->list->launch_count] = l->open;
  l->list->launch_count++;
  l->open = (spg_vk_ldu_launch){.first_task = l->list->task_count};
}

static int by_strips(const void *a, const void *b) {
  const shape *first = a, *second = b;
  return first->strips != second->strips ? second->strips - first->strips
                                         : first->number - second->number;
}

static void find_large_fronts(lister *l, int32_t stage) {
  const spg_ldu_layout *layout = l->tiles->layout;
  l->large_count = 0;
  for (int32_t f = layout->stage_starts[stage]; f < layout->stage_starts[stage + 1]; f++)
    if (layout->fronts[f].size > TILE)
      l->large[l->large_count++] = (shape){f, spg_tiles_across(layout->fronts[f].pivots, TILE),
                                           spg_tiles_across(layout->fronts[f].size, TILE)};
  qsort(l->large, (size_t)l->large_count, sizeof *l->large, by_strips);
}

/* Returns the end of the large fronts that have more than this many strips. */
static const shape *end_of_wider(const lister *l, int32_t strips) {
  const shape *end = l->large;
  while (end < l->large + l->large_count && end->strips > strips)
    end++;
  return end;
}

/* ---- The factorization ---- */

/* A tile has a task for each side, but one task factorizes both sides of a diagonal tile. */
static void add_tile(lister *l, int32_t f, int32_t row, int32_t column, int32_t from, int32_t to) {
  const spg_ldu_layout *layout = l->tiles->layout;
  int32_t pivots = layout->fronts[f].pivots;
  bool factorizes = row == column && to == column && column * TILE < pivots;
  int64_t depth = spg_min((int64_t)(to + factorizes) * TILE, pivots) - (int64_t)from * TILE;
  uint32_t tile = (uint32_t)spg_tile_number(l->tiles, f, row, column);
  for (int side = 0; side < (factorizes ? 1 : spg_side_count(layout->symmetry)); side++)
    add_task(l,
             (spg_vk_task){f, 2 * tile + (uint32_t)side, (uint16_t)row, (uint16_t)column,
                           (uint16_t)from, (uint16_t)to},
             (double)(depth + 1) * TILE * TILE);
}

/* Returns the number of the stage's fronts in this range of sizes, and adds them if asked to. */
static int64_t visit_whole_fronts(lister *l, int32_t stage, int32_t above, int32_t most, bool add) {
  const spg_ldu_layout *layout = l->tiles->layout;
  int64_t count = 0;
  for (int32_t f = layout->stage_starts[stage]; f < layout->stage_starts[stage + 1]; f++)
    if (layout->fronts[f].size > above && layout->fronts[f].size <= most) {
      count++;
      if (add)
        add_tile(l, f, 0, 0, 0, 0);
    }
  return count;
}

/* Leaves the launch open, for the first step of the large fronts. */
static void add_whole_fronts(lister *l, int32_t stage) {
  bool apart = visit_whole_fronts(l, stage, 0, SPG_VK_SMALL_FRONT, false) >= l->plenty;
  if (apart) {
    visit_whole_fronts(l, stage, 0, SPG_VK_SMALL_FRONT, true);
    end_launch(l, SPG_VK_SMALL_FRONTS);
  }
  visit_whole_fronts(l, stage, apart ? SPG_VK_SMALL_FRONT : 0, TILE, true);
}

/* The columns after a step's own take turns, such that each is last updated one step before its
 * own. Returns the number of tiles, and adds them if asked to. */
static int64_t visit_later_columns(lister *l, int32_t step, bool add) {
  int32_t from = (int32_t)spg_max(step - DELAYED_STRIPS, 0);
  int64_t count = 0;
  for (const shape *s = l->large, *end = end_of_wider(l, step + 1); step > 0 && s < end; s++)
    for (int32_t column = step + 1; column < s->strips; column += DELAYED_STRIPS) {
      count += s->across - column;
      for (int32_t row = column; add && row < s->across; row++)
        add_tile(l, s->number, row, column, from, step);
    }
  return count;
}

/* The first launch brings a strip up to date and factorizes its diagonal tile. That takes few
 * workgroups, so the others update later columns meanwhile, unless those fill a launch themselves.
 * The second launch makes the strip's multipliers. */
static void add_step(lister *l, int32_t step) {
  const shape *end = end_of_wider(l, step);
  int32_t from = (int32_t)spg_max(step - 1, 0);
  for (const shape *s = l->large; s < end; s++)
    add_tile(l, s->number, step, step, from, step);
  for (const shape *s = l->large; s < end; s++)
    for (int32_t row = step + 1; row < s->across; row++)
      add_tile(l, s->number, row, step, from, step);
  bool apart = step * TILE >= LONG_PRODUCT && visit_later_columns(l, step, false) >= 2 * l->plenty;
  if (apart)
    end_launch(l, SPG_VK_DIAGONALS);
  visit_later_columns(l, step, true);
  end_launch(l, apart ? SPG_VK_UPDATES : SPG_VK_DIAGONALS);
  for (const shape *s = l->large; s < end; s++)
    for (int32_t row = step + 1; row < s->across; row++)
      add_tile(l, s->number, row, step, step, step + 1);
  end_launch(l, SPG_VK_PANELS);
}

/* Each tile of an update matrix is computed once, from all the strips. */
static void add_update_matrices(lister *l) {
  for (const shape *s = l->large; s < l->large + l->large_count; s++)
    for (int32_t band = s->strips; band < s->across; band += BAND)
      for (int32_t row = band; row < s->across; row++)
        for (int32_t column = band; column < band + BAND && column <= row; column++)
          add_tile(l, s->number, row, column, 0, s->strips);
  end_launch(l, SPG_VK_UPDATES);
}

static void factorize_stage(lister *l, int32_t stage) {
  find_large_fronts(l, stage);
  add_whole_fronts(l, stage);
  for (int32_t step = 0; step == 0 || end_of_wider(l, step) > l->large; step++)
    add_step(l, step);
  add_update_matrices(l);
}

/* ---- The substitutions ----
 *
 * A front's vector is cut into groups of SOLVED_TILES tiles. In each step, one workgroup applies
 * the latest group to the next and solves that, while others apply it to one later tile each. */

static void add_substitution(lister *l, int32_t f, int64_t first, int64_t end, int64_t from,
                             int64_t to) {
  add_task(l, (spg_vk_task){f, 0, (uint16_t)first, (uint16_t)end, (uint16_t)from, (uint16_t)to},
           (double)((end - first) * (to - from)) * TILE * TILE);
}

static void add_forward_step(lister *l, shape s, int32_t step) {
  int32_t first = step * SOLVED_TILES, from = (int32_t)spg_max(first - SOLVED_TILES, 0);
  int64_t end = first < s.strips ? spg_min(first + SOLVED_TILES, s.across) : first;
  if (first < s.strips)
    add_substitution(l, s.number, first, end, from, spg_min(end, s.strips));
  for (int64_t t = end; step > 0 && t < s.across; t++)
    add_substitution(l, s.number, t, t + 1, from, spg_min(first, s.strips));
}

/* The first step applies all the tiles after the last group of pivots, if there are any. */
static void add_backward_step(lister *l, shape s, int32_t step) {
  int32_t groups = spg_tiles_across(s.strips, SOLVED_TILES);
  bool has_rest = groups * SOLVED_TILES < s.across;
  int32_t group = groups - step - !has_rest, first = group * SOLVED_TILES;
  if (group < 0)
    return;
  if (group == groups) {
    for (int32_t t = 0; t < s.strips; t++)
      add_substitution(l, s.number, t, t + 1, first, s.across);
    return;
  }
  int64_t end = spg_min(first + SOLVED_TILES, s.across);
  int64_t to = group == groups - 1 ? end : spg_min(end + SOLVED_TILES, s.across);
  add_substitution(l, s.number, first, end, first, to);
  for (int32_t t = 0; end < to && t < first; t++)
    add_substitution(l, s.number, t, t + 1, end, to);
}

static void substitute_stage(lister *l, int32_t stage, spg_vk_ldu_kernel direction) {
  const spg_ldu_layout *layout = l->tiles->layout;
  find_large_fronts(l, stage);
  for (int32_t step = 0;; step++) {
    const shape *end = end_of_wider(l, (step - 1) * SOLVED_TILES);
    if (step > 0 && end == l->large)
      return;
    for (const shape *s = l->large; s < end; s++)
      (direction == SPG_VK_FORWARD ? add_forward_step : add_backward_step)(l, *s, step);
    for (int32_t f = layout->stage_starts[stage]; !step && f < layout->stage_starts[stage + 1]; f++)
      if (layout->fronts[f].size <= TILE)
        add_substitution(l, f, 0, 1, 0, 1);
    end_launch(l, direction);
  }
}

spargel_status spg_vk_list_ldu_tasks(const spg_ldu_tiles *tiles, int64_t plenty,
                                     spg_vk_ldu_tasks *list) {
  int32_t stages = tiles->layout->stage_count;
  lister l = {tiles, plenty, list,
              .large = spg_host_alloc(tiles->layout->front_count, sizeof(shape))};
  if (!l.large)
    return SPARGEL_OUT_OF_MEMORY;
  list->launch_count = list->task_count = 0;
  for (int32_t stage = 0; stage < stages; stage++)
    factorize_stage(&l, stage);
  list->factorizing_launches = list->launch_count;
  for (int32_t stage = 0; stage < stages; stage++)
    substitute_stage(&l, stage, SPG_VK_FORWARD);
  for (int32_t stage = stages - 1; stage >= 0; stage--)
    substitute_stage(&l, stage, SPG_VK_BACKWARD);
  free(l.large);
  return SPARGEL_OK;
}
