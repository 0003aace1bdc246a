/* A diagonal is a gather, through a map that a plan keeps. */
#include <stdio.h>

#include "matrix/dense.h"
#include "matrix/inspect.h"
#include "matrix/layout.h"
#include "matrix/refill.h"
#include "matrix/transpose.h"

/* The elements (first_row + i, first_column + i). */
typedef struct {
  int64_t first_row, first_column, length;
} diagonal_line;

typedef struct {
  spargel_plan base;
  spargel_matrix *A;
  int64_t length;
  spg_value_map map;
} diagonal_plan;

static diagonal_line line_at(const spargel_matrix *A, int64_t offset) {
  if (offset <= -A->rows || offset >= A->cols)
    return (diagonal_line){0};
  int64_t row = spg_max(-offset, 0), column = spg_max(offset, 0);
  return (diagonal_line){row, column, spg_min(A->rows - row, A->cols - column)};
}

/* For sorted CSR or CSC. */
static spargel_status search_lines(spg_arena *scratch, const spargel_matrix *A, diagonal_line line,
                                   spg_array *positions) {
  const spg_compressed_ops *ops = scratch->context->backend->compressed;
  spg_rows rows;
  SPG_TRY(spg_open_lines(scratch, A, &rows));
  if (rows.transposed)
    line = (diagonal_line){line.first_column, line.first_row, line.length};
  if (!ops)
    return spg_locate(scratch, &rows.csr, ex_plus(ex_index(), line.first_row),
                      ex_plus(ex_index(), line.first_column), line.length, positions);
  spg_compressed pattern = spg_compressed_of(&rows.csr);
  SPG_TRY(spg_arena_alloc(scratch, A->index_type, line.length, positions));
  return ops->locate_diagonal(scratch->context, &pattern, line.first_row, line.first_column,
                              *positions);
}

/* For any other form. Only the diagonal's own entries are sorted. */
static spargel_status filter_entries(spg_arena *scratch, const spargel_matrix *A,
                                     diagonal_line line, spg_value_map *map) {
  spg_entries entries;
  spg_ordered_entries ordered;
  SPG_TRY(spg_list_entries(scratch, A, &entries));
  spg_expr is_on_it =
      ex_equal(ex_plus(entries.row, line.first_column - line.first_row), entries.column);
  SPG_TRY(spg_filter_entries(scratch, is_on_it, &entries));
  SPG_TRY(spg_sort_entries(scratch, &entries, &ordered));
  return spg_map_to_slots(scratch, &ordered, ex_plus(ordered.row, -line.first_row), line.length,
                          map);
}

static spargel_status map_diagonal(spg_arena *scratch, const spargel_matrix *A, diagonal_line line,
                                   spg_value_map *map) {
  *map = (spg_value_map){0};
  if (line.length == 0 || A->entries == 0)
    return spg_tabulate(scratch, ex_const(-1), SPARGEL_I32, line.length, &map->positions);
  return spg_is_sorted_compressed(A) ? search_lines(scratch, A, line, &map->positions)
                                     : filter_entries(scratch, A, line, map);
}

static spargel_status check_output(const spargel_context *context, const spargel_matrix *A,
                                   const spargel_dense *diagonal, int64_t length,
                                   spg_array *vector) {
  SPG_TRY(spg_target_vector(context, "diagonal", diagonal, A->values.type, length, vector));
  SPG_REQUIRE(!spg_arrays_overlap(context, *vector, A->values),
              "diagonal overlaps the values of the matrix");
  return SPARGEL_OK;
}

spargel_status spargel_matrix_diagonal(spargel_context *context, const spargel_matrix *matrix,
                                       spargel_dense *diagonal) {
  SPG_TRY(spg_check_matrix(context, "matrix", matrix));
  diagonal_line line = line_at(matrix, 0);
  spg_array vector;
  spg_value_map map;
  SPG_TRY(check_output(context, matrix, diagonal, line.length, &vector));
  spg_arena scratch = {.context = context};
  spargel_status status = map_diagonal(&scratch, matrix, line, &map);
  if (status == SPARGEL_OK)
    status = spg_gather(context, matrix->values, map, vector);
  spg_arena_free(&scratch);
  return status == SPARGEL_OK ? spargel_synchronize(context) : status;
}

static void finish(spargel_plan *plan) {
  spg_release_planned(plan, true, ((diagonal_plan *)plan)->A);
}

static const spg_plan_kind diagonal_kind = {"spargel_diagonal_plan", sizeof(diagonal_plan), finish,
                                            NULL};

static spargel_status fill_plan(spg_arena *scratch, int64_t offset, diagonal_plan *plan) {
  diagonal_line line = line_at(plan->A, offset);
  plan->length = line.length;
  snprintf(plan->base.description, sizeof plan->base.description,
           "diagonal %" PRId64 ", of %" PRId64 " elements", offset, line.length);
  SPG_TRY(map_diagonal(scratch, plan->A, line, &plan->map));
  SPG_TRY(spg_move_map(scratch, &plan->base.arena, plan->map));
  return spargel_synchronize(scratch->context);
}

spargel_status spargel_diagonal_plan(spargel_context *context, const spargel_matrix *A,
                                     int64_t offset, spargel_plan **plan) {
  SPG_TRY(spg_check_matrix(context, "A", A));
  SPG_NOT_NULL(plan);
  spargel_plan *fresh;
  SPG_TRY(spg_plan_create(context, &diagonal_kind, &fresh));
  ((diagonal_plan *)fresh)->A = spg_matrix_retain(A);
  spg_arena scratch = {.context = context};
  spargel_status status = fill_plan(&scratch, offset, (diagonal_plan *)fresh);
  spg_arena_free(&scratch);
  return spg_publish_plan(fresh, status, plan);
}

spargel_status spargel_diagonal_run(spargel_plan *plan, spargel_dense *diagonal) {
  SPG_TRY(spg_check_plan(plan, &diagonal_kind));
  const diagonal_plan *own = (const diagonal_plan *)plan;
  spg_array vector;
  SPG_TRY(check_output(plan->arena.context, own->A, diagonal, own->length, &vector));
  return spg_gather(plan->arena.context, own->A->values, own->map, vector);
}
