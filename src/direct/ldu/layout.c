#include "direct/ldu/layout.h"

#include "backend/backend.h"

enum { ENTRIES_FOR_A_THREAD = 1 << 15, ROWS_A_TURN = 256, STEPS_A_CHECKPOINT = 1 << 22 };

/* A front's list of update rows, as it grows. It is small, since the fronts are visited in no
 * order. */
typedef struct {
  int64_t first;
  int32_t latest, length;
  int32_t parent, pivots;
} row_list;

typedef struct {
  spargel_context *context;
  spg_pool *pool, scratch;
  const spg_pattern *A;
  const spg_supernodes *supernodes;
  spg_ldu_layout *layout;
  spg_ldu_front *fronts;
  int32_t *owners;                     /* the front of each pivot */
  int32_t *row_places, *column_places; /* in B */
  spg_pattern by_column;               /* B's columns, if it is unsymmetric */
  row_list *lists;
  int32_t *rows, *relatives; /* NULL while the lists are only counted */
} builder;

/* Returns the end of the front that begins at `first`. That is the end of its supernode, unless a
 * pair would straddle the edge of a tile. */
static int32_t end_of_front(const bool *pairs, int32_t first, int32_t end) {
  for (int64_t k = (int64_t)first + SPG_LDU_SMALLEST_TILE - 1; pairs && k < end;
       k += SPG_LDU_SMALLEST_TILE)
    if (pairs[k])
      return (int32_t)k;
  return end;
}

/* Makes each supernode a chain of fronts, which is usually one long. They are in a postorder. A
 * root's parent is `count`. */
static spargel_status split_supernodes(builder *job, spg_supernodes *split) {
  const spg_supernodes *whole = job->supernodes;
  int32_t *lowest;
  SPG_NEW(&job->scratch, lowest, whole->count + INT64_C(1));
  for (int32_t s = 0; s < whole->count; s++) {
    for (int32_t k = whole->firsts[s], end = whole->firsts[s + 1]; k < end; split->count++)
      k = end_of_front(whole->pairs, k, end);
    lowest[s + 1] = split->count;
  }
  SPG_NEW(&job->scratch, split->firsts, split->count + INT64_C(1));
  SPG_NEW(&job->scratch, split->parents, split->count);
  for (int32_t s = 0; s < whole->count; s++) {
    for (int32_t f = lowest[s]; f < lowest[s + 1]; f++) {
      split->firsts[f + 1] = end_of_front(whole->pairs, split->firsts[f], whole->firsts[s + 1]);
      split->parents[f] = f + 1;
    }
    int32_t parent = whole->parents[s];
    split->parents[lowest[s + 1] - 1] = parent < 0 ? split->count : lowest[parent];
  }
  return SPARGEL_OK;
}

/* A breadth-first search from the roots numbers the fronts from the last to the first, which leaves
 * siblings next to each other. Until a front is reached, its first_child holds its place in the
 * postorder. */
static spargel_status number_fronts(builder *job, const spg_supernodes *split) {
  int32_t count = split->count, *starts, *children, next = count;
  SPG_NEW(job->pool, job->fronts, count);
  SPG_NEW(&job->scratch, children, count);
  SPG_TRY(spg_group_by_key(&job->scratch, split->parents, count, count + 1, &starts, children));
  for (int32_t f = count; f >= 0; f--) {
    int32_t s = f == count ? count : job->fronts[f].first_child;
    for (int32_t k = starts[s + 1] - 1; k >= starts[s]; k--) {
      const int32_t *first = &split->firsts[children[k]];
      job->fronts[--next] = (spg_ldu_front){.pivots = first[1] - first[0],
                                            .first_pivot = first[0],
                                            .parent = f == count ? -1 : f,
                                            .first_child = children[k]};
      spg_fill_ints(job->owners + first[0], first[1] - first[0], next);
    }
    if (f < count) {
      job->fronts[f].first_child = next;
      job->fronts[f].child_count = starts[s + 1] - starts[s];
    }
  }
  job->layout->fronts = job->fronts;
  job->layout->front_count = count;
  return SPARGEL_OK;
}

/* The stage before one begins with the children of its first front, even if it has none. */
static spargel_status find_stages(builder *job) {
  spg_ldu_layout *layout = job->layout;
  int32_t first_root = layout->front_count, *starts;
  while (first_root > 0 && job->fronts[first_root - 1].parent < 0)
    first_root--;
  layout->stage_count = layout->front_count > 0;
  for (int32_t f = first_root; f > 0; f = job->fronts[f].first_child)
    layout->stage_count++;
  SPG_NEW(job->pool, starts, layout->stage_count + INT64_C(1));
  starts[layout->stage_count] = layout->front_count;
  for (int32_t f = first_root, stage = layout->stage_count; f > 0; f = job->fronts[f].first_child)
    starts[--stage] = f;
  layout->stage_starts = starts;
  return SPARGEL_OK;
}

/* Adds a row to a front and its ancestors, up to the first that has it. Returns how many those are.
 */
static int32_t add_row(const builder *job, int32_t front, int32_t row) {
  int32_t own = job->owners[row], steps = 0;
  for (; front != own && job->lists[front].latest != row; steps++) {
    row_list *list = &job->lists[front];
    int64_t place = list->first + list->length++;
    list->latest = row;
    front = list->parent;
    if (!job->rows)
      continue;
    const row_list *above = &job->lists[front];
    job->rows[place] = row;
    job->relatives[place] = front == own ? row - job->fronts[own].first_pivot
                                         : above->pivots + above->length - (above->latest == row);
  }
  return steps;
}

/* Adds a row of B to the fronts of the earlier pivots that a row of `pattern` names. */
static int64_t add_line(const builder *job, const spg_pattern *pattern, int32_t line,
                        const int32_t *places, int32_t row) {
  int64_t steps = spg_row_length(pattern, line);
  for (int32_t k = pattern->offsets[line]; k < pattern->offsets[line + 1]; k++) {
    int32_t pivot = spg_through(places, pattern->columns[k]);
    if (pivot < row)
      steps += add_row(job, job->owners[pivot], row);
  }
  return steps;
}

/* A row is in the fronts between each of its entries and its own pivot. Taking the rows in order
 * leaves every list sorted. */
static spargel_status list_rows(builder *job) {
  for (int32_t f = 0; f < job->layout->front_count; f++) {
    const spg_ldu_front *front = &job->fronts[f];
    job->lists[f] = (row_list){front->first_row, -1, 0, front->parent, front->pivots};
  }
  int64_t steps = STEPS_A_CHECKPOINT;
  for (int32_t row = 0; row < job->layout->order; row++) {
    if (steps >= STEPS_A_CHECKPOINT) {
      SPG_TRY(spg_checkpoint(job->context, "analysing", -1));
      steps = 0;
    }
    steps += add_line(job, job->A, job->supernodes->rows[row], job->column_places, row);
    if (job->layout->symmetry == SPG_LDU_UNSYMMETRIC)
      steps += add_line(job, &job->by_column, row, NULL, row);
  }
  return SPARGEL_OK;
}

static void size_fronts(builder *job) {
  spg_ldu_layout *layout = job->layout;
  int32_t largest = 0;
  for (int32_t f = 0; f < layout->front_count; f++) {
    spg_ldu_front *front = &job->fronts[f];
    front->size = front->pivots + job->lists[f].length;
    front->first_row = layout->row_count;
    layout->row_count += job->lists[f].length;
    largest = (int32_t)spg_max(largest, front->size);
  }
  layout->storage = job->context->backend->ldu->storage(job->context, layout->type, largest);
  for (int32_t f = 0; f < layout->front_count; f++) {
    job->fronts[f].panel = layout->factor_size;
    layout->factor_size +=
        spg_side_count(layout->symmetry) * spg_side_size(layout, &job->fronts[f]);
  }
}

static int64_t place_of(const builder *job, int32_t row, int32_t column) {
  const spg_ldu_layout *layout = job->layout;
  if (row < column && layout->symmetry != SPG_LDU_UNSYMMETRIC)
    return -1;
  int32_t pivot = row < column ? row : column, other = row < column ? column : row;
  const spg_ldu_front *front = &job->fronts[job->owners[pivot]];
  return front->panel + (row < column ? spg_side_size(layout, front) : 0) +
         spg_strip_place(spg_padded_rows(front->size), layout->storage.tile,
                         spg_find_front_row(layout, front, other), pivot - front->first_pivot);
}

static void place_entries(const builder *job, int64_t *places) {
  const spg_pattern *A = job->A;
#pragma omp parallel for schedule(dynamic, ROWS_A_TURN) num_threads(spg_team_size(                 \
        spg_part_count(job->context->threads, spg_entry_count(A), ENTRIES_FOR_A_THREAD)))
  for (int32_t i = 0; i < A->rows; i++)
    for (int32_t k = A->offsets[i]; k < A->offsets[i + 1]; k++)
      places[k] = place_of(job, job->row_places[i], job->column_places[A->columns[k]]);
}

static spargel_status permute(builder *job) {
  const spg_supernodes *supernodes = job->supernodes;
  int32_t order = supernodes->order;
  SPG_NEW(&job->scratch, job->row_places, order);
  SPG_NEW(&job->scratch, job->column_places, order);
  spg_invert_order(supernodes->rows, order, job->row_places);
  spg_invert_order(supernodes->columns, order, job->column_places);
  if (job->layout->symmetry != SPG_LDU_UNSYMMETRIC)
    return SPARGEL_OK;
  spg_pattern bare = {order, order, job->A->offsets, job->A->columns};
  spg_pattern_part all = {order, order, supernodes->rows, job->column_places};
  return spg_transpose_pattern(&job->scratch, &bare, &all, &job->by_column);
}

static spargel_status copy_pairs(builder *job) {
  bool *pairs = NULL;
  for (int32_t k = 0; job->supernodes->pairs && k < job->layout->order; k++)
    if (job->supernodes->pairs[k]) {
      if (!pairs)
        SPG_NEW(job->pool, pairs, job->layout->order);
      pairs[k] = true;
    }
  job->layout->pairs = pairs;
  return SPARGEL_OK;
}

static spargel_status lay_out(builder *job, int64_t *places) {
  spg_ldu_layout *layout = job->layout;
  spg_supernodes split = {0};
  SPG_NEW(&job->scratch, job->owners, layout->order);
  SPG_TRY(copy_pairs(job));
  SPG_TRY(split_supernodes(job, &split));
  SPG_TRY(number_fronts(job, &split));
  SPG_TRY(find_stages(job));
  SPG_TRY(permute(job));
  SPG_NEW(&job->scratch, job->lists, layout->front_count);
  SPG_TRY(list_rows(job));
  size_fronts(job);
  SPG_NEW(job->pool, job->rows, layout->row_count);
  SPG_NEW(job->pool, job->relatives, layout->row_count);
  layout->rows = job->rows;
  layout->relatives = job->relatives;
  SPG_TRY(list_rows(job));
  if (places)
    place_entries(job, places);
  return SPARGEL_OK;
}

spargel_status spg_lay_out_fronts(spargel_context *context, spg_pool *pool, const spg_pattern *A,
                                  const spg_supernodes *supernodes, spg_ldu_layout *layout,
                                  int64_t *places) {
  *layout = (spg_ldu_layout){layout->symmetry, layout->type, .order = supernodes->order};
  builder job = {context, pool, .A = A, .supernodes = supernodes, .layout = layout};
  spargel_status status = lay_out(&job, places);
  spg_pool_free(&job.scratch);
  return status;
}
