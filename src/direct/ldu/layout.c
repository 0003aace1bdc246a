#include "direct/ldu/layout.h"

#include <string.h>

#include "backend/backend.h"
#include "direct/ldu/update_rows.h"
#include "symbolic/line_set.h"

typedef struct {
  spargel_context *context;
  spg_pool *pool, scratch;
  const spg_supernodes *supernodes;
  spg_ldu_layout *layout;
  spg_ldu_front *fronts;
  int32_t *postorder; /* of the fronts */
  spg_permuted_pattern B;
  spg_update_rows lists;
  int32_t largest; /* front */
  int32_t *rows, *relatives;
  int64_t *places;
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
  SPG_NEW(&job->scratch, job->postorder, count);
  SPG_TRY(spg_group_by_key(&job->scratch, split->parents, count, count + 1, &starts, children));
  for (int32_t f = count; f >= 0; f--) {
    int32_t s = f == count ? count : job->fronts[f].first_child;
    for (int32_t k = starts[s + 1] - 1; k >= starts[s]; k--) {
      const int32_t *first = &split->firsts[children[k]];
      job->fronts[--next] = (spg_ldu_front){.pivots = first[1] - first[0],
                                            .first_pivot = first[0],
                                            .parent = f == count ? -1 : f,
                                            .first_child = children[k]};
      job->postorder[children[k]] = next;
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

static void size_fronts(builder *job) {
  spg_ldu_layout *layout = job->layout;
  for (int32_t f = 0; f < layout->front_count; f++) {
    spg_ldu_front *front = &job->fronts[f];
    front->size = front->pivots + job->lists.lengths[f];
    front->first_row = layout->row_count;
    layout->row_count += job->lists.lengths[f];
    job->largest = (int32_t)spg_max(job->largest, front->size);
  }
  layout->storage = job->context->backend->ldu->storage(job->context, layout->type, job->largest);
  for (int32_t f = 0; f < layout->front_count; f++) {
    job->fronts[f].panel = layout->factor_size;
    layout->factor_size +=
        spg_side_count(layout->symmetry) * spg_side_size(layout, &job->fronts[f]);
  }
}

/* Returns the number within a front of one of its rows. The table has its update rows. */
static inline int32_t local_row(const spg_ldu_front *front, spg_line_table table, int32_t row) {
  return row - front->first_pivot < front->pivots ? row - front->first_pivot
                                                  : spg_place_of_line(table, row);
}

static void place_entries(const builder *job, const spg_ldu_front *front, spg_line_table table) {
  const spg_permuted_pattern *B = &job->B;
  bool has_two_sides = job->layout->symmetry == SPG_LDU_UNSYMMETRIC;
  int64_t *places = job->places, side = spg_side_size(job->layout, front);
  for (int32_t j = 0, pivot = front->first_pivot; j < front->pivots; j++, pivot++) {
    int64_t top = front->panel +
                  spg_strip_place(spg_padded_rows(front->size), job->layout->storage.tile, 0, j);
    const int32_t *span = B->by_column.offsets + B->columns[pivot];
    for (int32_t k = span[0]; k < span[1]; k++) {
      int32_t row = B->row_places[B->by_column.columns[k]];
      if (row >= pivot || !has_two_sides)
        places[B->by_column.sources[k]] = row >= pivot ? top + local_row(front, table, row) : -1;
    }
    span = B->by_row.offsets + B->rows[pivot];
    for (int32_t k = span[0]; has_two_sides && k < span[1]; k++) {
      int32_t column = B->column_places[B->by_row.columns[k]];
      if (column > pivot)
        places[k] = top + side + local_row(front, table, column);
    }
  }
}

/* Stores a front's rows, and finds where its children's rows and its entries go in it. */
static void fill_front(const builder *job, int32_t f, spg_line_table table) {
  const spg_ldu_front *front = &job->fronts[f];
  const int32_t *own = job->lists.rows[f];
  memcpy(job->rows + front->first_row, own, job->lists.lengths[f] * sizeof *own);
  spg_index_lines(table, own, job->lists.lengths[f], front->pivots);
  for (int32_t c = front->first_child; c < front->first_child + front->child_count; c++) {
    int32_t *relatives = job->relatives + job->fronts[c].first_row;
    for (int32_t i = 0, length = job->lists.lengths[c]; i < length; i++)
      relatives[i] = local_row(front, table, job->lists.rows[c][i]);
  }
  if (job->places)
    place_entries(job, front, table);
}

/* Fronts that are neighbours in the postorder read the same parts of A. */
static spargel_status fill_fronts(builder *job) {
  enum { TURNS = 1024 };
  int64_t count = job->layout->front_count, turn = count / TURNS + 1, next = 0;
  int64_t work = spg_entry_count(&job->B.by_row) + job->layout->row_count;
  int parts = spg_parts_for(job->context->threads, work);
  spg_line_table *tables;
  SPG_TRY(spg_new_line_tables(&job->scratch, parts, job->layout->order, job->largest, &tables));
#pragma omp parallel for num_threads(spg_team_size(spg_threads_for(job->context->threads, work)))
  for (int part = 0; part < parts; part++)
    for (int64_t k; (k = __atomic_fetch_add(&next, turn, __ATOMIC_RELAXED)) < count;)
      for (int64_t end = spg_min(k + turn, count); k < end; k++)
        fill_front(job, job->postorder[k], tables[part]);
  return SPARGEL_OK;
}

static spargel_status transpose(builder *job) {
  spg_pattern numbered = job->B.by_row;
  SPG_NEW(&job->scratch, numbered.sources, spg_entry_count(&numbered));
  for (int32_t k = 0; k < spg_entry_count(&numbered); k++)
    numbered.sources[k] = k;
  return spg_transpose_on_threads(job->context->threads, &job->scratch, &numbered, NULL,
                                  &job->B.by_column);
}

static spargel_status permute(builder *job) {
  spg_permuted_pattern *B = &job->B;
  int32_t order = job->layout->order;
  SPG_NEW(&job->scratch, B->row_places, order);
  spg_invert_on_threads(job->context->threads, B->rows, order, B->row_places);
  if (job->layout->symmetry != SPG_LDU_UNSYMMETRIC)
    return SPARGEL_OK;
  SPG_NEW(&job->scratch, B->column_places, order);
  spg_invert_on_threads(job->context->threads, B->columns, order, B->column_places);
  return SPARGEL_OK;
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

static spargel_status lay_out(builder *job, const spg_pattern *by_column) {
  spg_ldu_layout *layout = job->layout;
  spg_supernodes split = {0};
  if (by_column)
    job->B.by_column = *by_column;
  else
    SPG_TRY(transpose(job));
  SPG_TRY(copy_pairs(job));
  SPG_TRY(split_supernodes(job, &split));
  SPG_TRY(number_fronts(job, &split));
  SPG_TRY(find_stages(job));
  SPG_TRY(permute(job));
  SPG_TRY(spg_list_update_rows(job->context, &job->B, layout, job->postorder, &job->lists));
  size_fronts(job);
  SPG_NEW(job->pool, job->rows, layout->row_count);
  SPG_NEW(job->pool, job->relatives, layout->row_count);
  layout->rows = job->rows;
  layout->relatives = job->relatives;
  SPG_TRY(spg_checkpoint(job->context, "analysing", -1));
  return fill_fronts(job);
}

spargel_status spg_lay_out_fronts(spargel_context *context, spg_pool *pool, const spg_pattern *A,
                                  const spg_pattern *by_column, const spg_supernodes *supernodes,
                                  spg_ldu_layout *layout, int64_t *places) {
  *layout = (spg_ldu_layout){layout->symmetry, layout->type, .order = supernodes->order};
  builder job = {context, pool, .supernodes = supernodes, .layout = layout, .places = places};
  job.B = (spg_permuted_pattern){*A, .rows = supernodes->rows, .columns = supernodes->columns};
  spargel_status status = lay_out(&job, by_column);
  spg_free_update_rows(&job.lists);
  spg_pool_free(&job.scratch);
  return status;
}
