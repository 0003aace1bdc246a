/* The singletons' rows are R's first as they stand, so a triangular solve serves for them. Its
 * triangle has those rows, and a row of the identity for each later column that they reach. The
 * host has the pattern, so it lays out the levels itself. */
#include "backend/values.h"
#include "direct/qr/factors.h"

/* A triangle without its diagonal. Rows and columns are numbered by their places in the levels. */
typedef struct {
  spg_pattern pattern;
  int32_t level_count, *starts;
  int32_t *order; /* the permuted matrix's column at each place */
} layout;

typedef struct {
  const spg_factors *F;
  spg_pool *scratch;
  const double *scaled;
  spargel_type type;
} planner;

/* The columns that are not reached get a level after all the others. */
static spargel_status find_levels(const planner *job, layout *T) {
  const spg_pattern *permuted = &job->F->analysis.permuted;
  int32_t singletons = job->F->analysis.singletons, *levels, highest = 0;
  SPG_NEW(job->scratch, levels, permuted->cols);
  spg_fill_ints(levels, permuted->cols, -1);
  for (int32_t i = singletons - 1; i >= 0; i--) {
    levels[i] = 0;
    for (int32_t k = permuted->offsets[i] + 1; k < permuted->offsets[i + 1]; k++) {
      int32_t *other = &levels[permuted->columns[k]];
      *other = (int32_t)spg_max(*other, 0);
      levels[i] = (int32_t)spg_max(levels[i], *other + 1);
    }
    highest = (int32_t)spg_max(highest, levels[i]);
  }
  T->level_count = highest + 1;
  for (int32_t j = singletons; j < permuted->cols; j++)
    levels[j] = levels[j] < 0 ? T->level_count : 0;
  SPG_NEW(job->scratch, T->order, permuted->cols);
  return spg_group_by_key(job->scratch, levels, permuted->cols, T->level_count + 1, &T->starts,
                          T->order);
}

static spargel_status lay_out(const planner *job, layout *T) {
  const spg_pattern *permuted = &job->F->analysis.permuted;
  int32_t singletons = job->F->analysis.singletons, *places;
  SPG_TRY(find_levels(job, T));
  int32_t rows = T->starts[T->level_count], entries = permuted->offsets[singletons] - singletons;
  spg_pattern *to = &T->pattern;
  *to = (spg_pattern){rows, rows};
  SPG_NEW(job->scratch, places, permuted->cols);
  SPG_NEW(job->scratch, to->offsets, rows + INT64_C(1));
  SPG_NEW(job->scratch, to->columns, entries);
  SPG_NEW(job->scratch, to->sources, entries);
  spg_invert_order(T->order, rows, places);
  for (int32_t place = 0, count = 0; place < rows; to->offsets[++place] = count) {
    int32_t i = T->order[place];
    if (i < singletons)
      for (int32_t k = permuted->offsets[i] + 1; k < permuted->offsets[i + 1]; k++, count++) {
        to->columns[count] = places[permuted->columns[k]];
        to->sources[count] = k;
      }
  }
  return SPARGEL_OK;
}

/* The same levels, taken backwards, serve the adjoint. */
static spargel_status lay_out_adjoint(const planner *job, const layout *T, layout *adjoint) {
  int32_t rows = T->pattern.rows, *backwards;
  adjoint->level_count = T->level_count;
  SPG_NEW(job->scratch, backwards, rows);
  SPG_NEW(job->scratch, adjoint->order, rows);
  SPG_NEW(job->scratch, adjoint->starts, T->level_count + INT64_C(1));
  for (int32_t place = 0; place < rows; place++)
    adjoint->order[place] = T->order[backwards[place] = rows - 1 - place];
  for (int32_t level = 0; level <= T->level_count; level++)
    adjoint->starts[level] = rows - T->starts[T->level_count - level];
  spg_pattern_part reversed = {rows, rows, backwards, backwards};
  return spg_transpose_on_threads(job->F->B.threads, job->scratch, &T->pattern, &reversed,
                                  &adjoint->pattern);
}

static spg_complex value_of(const planner *job, int32_t k, bool conjugate) {
  spg_complex value = spg_value_at(job->scaled, spg_double_type(job->type), k);
  return spg_make_complex(value.re, conjugate ? -value.im : value.im);
}

static spargel_status invert_diagonal(const planner *job, const layout *T, bool conjugate,
                                      void *inverses) {
  const spg_analysis *analysis = &job->F->analysis;
  for (int32_t place = 0; place < T->pattern.rows; place++) {
    int32_t i = T->order[place];
    spg_complex inverse = spg_make_complex(1, 0);
    if (i < analysis->singletons)
      inverse =
          spg_complex_divide(inverse, value_of(job, analysis->permuted.offsets[i], conjugate));
    spg_set_value(inverses, job->type, place, inverse);
    inverse = spg_value_at(inverses, job->type, place);
    if (!isfinite(inverse.re) || !isfinite(inverse.im))
      return SPG_FAIL(SPARGEL_ZERO_PIVOT,
                      "a pivot of A is too small to invert in %s; give a larger tolerance",
                      spargel_type_name(job->type));
  }
  return SPARGEL_OK;
}

static spargel_status store(const planner *job, const layout *T, bool conjugate,
                            spg_substitution *S) {
  int32_t rows = T->pattern.rows, entries = spg_entry_count(&T->pattern);
  int64_t size = (int64_t)spargel_type_size(job->type), starts = T->level_count + INT64_C(1);
  char *values, *inverses;
  SPG_NEW(job->scratch, values, entries * size);
  SPG_NEW(job->scratch, inverses, rows * size);
  for (int32_t k = 0; k < entries; k++)
    spg_set_value(values, job->type, k, value_of(job, T->pattern.sources[k], conjugate));
  SPG_TRY(invert_diagonal(job, T, conjugate, inverses));
  spg_arena *arena = &S->arena;
  spg_triangle *to = &S->triangle;
  arena->context = spg_device_of(job->F);
  S->levels.count = T->level_count;
  if (!(S->levels.host_starts = spg_host_alloc(starts, sizeof *T->starts)))
    return SPARGEL_OUT_OF_MEMORY;
  memcpy(S->levels.host_starts, T->starts, (size_t)starts * sizeof *T->starts);
  SPG_TRY(spg_queue_store(arena, SPARGEL_I32, rows, T->order, &S->levels.order));
  SPG_TRY(spg_queue_store(arena, SPARGEL_I32, starts, T->starts, &S->levels.starts));
  *to = (spg_triangle){rows, S->levels};
  SPG_TRY(spg_queue_store(arena, SPARGEL_I32, rows + INT64_C(1), T->pattern.offsets, &to->offsets));
  SPG_TRY(spg_queue_store(arena, SPARGEL_I32, entries, T->pattern.columns, &to->columns));
  SPG_TRY(spg_queue_store(arena, job->type, entries, values, &to->values));
  SPG_TRY(spg_queue_store(arena, job->type, rows, inverses, &to->inverse_diagonal));
  return spg_arena_alloc(arena, job->type, rows, &to->solved);
}

spargel_status spg_plan_singletons(spg_factors *F, spg_pool *scratch, const double *scaled) {
  planner job = {F, scratch, scaled, F->settings->precisions.inner_type};
  layout T, adjoint;
  if (F->B.by_row.cols > SPG_MOST_ELIMINATED_ROWS)
    return SPG_FAIL(SPARGEL_UNSUPPORTED, "A has too many columns for a solve with its singletons");
  SPG_TRY(lay_out(&job, &T));
  SPG_TRY(lay_out_adjoint(&job, &T, &adjoint));
  SPG_TRY(store(&job, &T, false, &F->triangles[0]));
  return store(&job, &adjoint, true, &F->triangles[1]);
}
