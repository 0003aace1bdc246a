/* Matrices from their diagonals. With the diagonals in ascending order, each row crosses a run of
 * them, so the result comes out sorted. */
#include "matrix/diagonals.h"

#include <stdio.h>
#include <stdlib.h>

#include "core/host.h"
#include "matrix/build.h"
#include "matrix/dense.h"

typedef struct {
  int64_t k;
  spg_array values; /* one for each element, or one for all */
} given_diagonal;

/* For each diagonal in ascending order: its k, its first value and its first entry. */
enum { OFFSETS, FIRST_VALUES, FIRST_ENTRIES, TABLES };

typedef struct {
  spg_build build;
  int64_t rows, cols, count;
  given_diagonal *given;
  int64_t *on_host;         /* the tables, one after another */
  spg_array tables[TABLES]; /* each has a last element after those of the diagonals */
  spargel_matrix csr;       /* a view of the result */
} construction;

static spargel_status begin(construction *job, const spargel_convert_options *options,
                            spargel_type value_type) {
  SPG_TRY(spg_check_size("rows", job->rows));
  SPG_TRY(spg_check_size("cols", job->cols));
  SPG_TRY(spg_begin_new(&job->build, options, value_type));
  job->given = spg_host_alloc(job->count + 1, sizeof *job->given);
  job->on_host = job->given ? spg_host_alloc(job->count + 1, TABLES * sizeof *job->on_host) : NULL;
  return job->on_host ? SPARGEL_OK : SPARGEL_OUT_OF_MEMORY;
}

static int compare_diagonals(const void *left, const void *right) {
  const given_diagonal *a = left, *b = right;
  return (a->k > b->k) - (a->k < b->k);
}

static int64_t *host_table(const construction *job, int table) {
  return job->on_host + table * (job->count + 1);
}

static spargel_status fill_tables(construction *job) {
  int64_t *offsets = host_table(job, OFFSETS), *values = host_table(job, FIRST_VALUES);
  int64_t *entries = host_table(job, FIRST_ENTRIES);
  qsort(job->given, (size_t)job->count, sizeof *job->given, compare_diagonals);
  for (int64_t j = 0; j < job->count; j++) {
    const given_diagonal *given = &job->given[j];
    SPG_REQUIRE(j == 0 || given[-1].k != given->k, "diagonals names %" PRId64 " more than once",
                given->k);
    spg_diagonal line = spg_find_diagonal(job->rows, job->cols, given->k);
    offsets[j] = line.column - line.row;
    values[j + 1] = values[j] + given->values.count;
    entries[j + 1] = entries[j] + line.length;
    if (entries[j + 1] > SPG_MAX_SIZE)
      return SPG_FAIL(SPARGEL_OVERFLOW, "the result would have more than 2^56 entries");
  }
  offsets[job->count] = job->cols;
  return spg_view_of_result(&job->build, job->rows, job->cols, entries[job->count], &job->csr);
}

/* Puts the tables on the device, and all the diagonals' values into one array. */
static spargel_status upload(construction *job) {
  spg_arena *scratch = &job->build.scratch;
  const int64_t *firsts = host_table(job, FIRST_VALUES);
  spg_array all;
  SPG_TRY(spg_arena_alloc(scratch, SPARGEL_I64, TABLES * (job->count + 1), &all));
  SPG_TRY(spg_upload(scratch->context, all, job->on_host));
  for (int table = 0; table < TABLES; table++)
    job->tables[table] = spg_array_slice(all, table * (job->count + 1), job->count + 1);
  SPG_TRY(spg_arena_alloc(scratch, job->build.options.value_type, firsts[job->count],
                          &job->build.values));
  for (int64_t j = 0; j < job->count; j++) {
    spg_array values = job->given[j].values;
    SPG_TRY(spg_cast(scratch->context, values,
                     spg_array_slice(job->build.values, firsts[j], values.count)));
  }
  return SPARGEL_OK;
}

/* The position of the value for an element of diagonal j. A lone value serves them all. */
static spg_expr value_position(const construction *job, spg_expr j, spg_expr element) {
  spg_array firsts = job->tables[FIRST_VALUES];
  return ex_min(ex_add(element, ex_load(firsts, j)), ex_plus(ex_load(firsts, ex_plus(j, 1)), -1));
}

/* Lists the entries diagonal by diagonal, which needs no memory for each row. */
static spargel_status build_by_diagonals(construction *job) {
  spg_arena *scratch = &job->build.scratch;
  spg_array starts = job->tables[FIRST_ENTRIES], which;
  int64_t count = job->csr.entries;
  SPG_TRY(spg_tabulate(scratch, ex_segment(starts, ex_index()), SPARGEL_I64, count, &which));
  spg_expr j = ex_at(which), k = ex_load(job->tables[OFFSETS], j);
  spg_expr element = ex_sub(ex_index(), ex_load(starts, j));
  spg_entries entries = {job->rows, job->cols, count, ex_sub(element, ex_min(k, ex_const(0))),
                         ex_add(element, ex_max(k, ex_const(0)))};
  SPG_TRY(spg_tabulate(scratch, value_position(job, j, element),
                       spg_index_type_for(job->build.values.count), count, &entries.positions));
  return spg_build_entries(&job->build, &entries);
}

static spargel_status build_by_rows(construction *job) {
  spg_arena *scratch = &job->build.scratch;
  spargel_matrix *csr = &job->csr;
  spargel_type type = spg_wider_index(csr->index_type, spg_index_type_for(job->build.values.count));
  spg_array offsets = job->tables[OFFSETS], firsts, rows, which;
  /* Row i crosses the diagonals from -i up to cols - i. */
  SPG_TRY(spg_tabulate(scratch, ex_search(offsets, ex_times(ex_index(), -1)), type, csr->rows,
                       &firsts));
  spg_expr end = ex_search(offsets, ex_sub(ex_const(csr->cols), ex_index()));
  SPG_TRY(spg_offsets_of(scratch, ex_sub(end, ex_at(firsts)), csr->index_type, csr->rows,
                         &csr->offsets));
  SPG_TRY(spg_evaluate(scratch->context, ex_sub(ex_at(firsts), ex_at(csr->offsets)), firsts));
  SPG_TRY(spg_tabulate(scratch, ex_segment(csr->offsets, ex_index()), type, csr->entries, &rows));
  SPG_TRY(spg_tabulate(scratch, ex_add(ex_load(firsts, ex_at(rows)), ex_index()), type,
                       csr->entries, &which));
  SPG_TRY(spg_tabulate(scratch, ex_add(ex_at(rows), ex_load(offsets, ex_at(which))),
                       csr->index_type, csr->entries, &csr->column_indices));
  spg_expr element = ex_min(ex_at(rows), ex_at(csr->column_indices));
  SPG_TRY(spg_evaluate(scratch->context, value_position(job, ex_at(which), element), which));
  spg_arena_drop(scratch, rows);
  return spg_build_rows(&job->build, csr, false, which);
}

static spargel_status construct(construction *job) {
  SPG_TRY(fill_tables(job));
  SPG_TRY(upload(job));
  return spg_is_hypersparse(job->rows, job->csr.entries) ? build_by_diagonals(job)
                                                         : build_by_rows(job);
}

static spargel_status finish(construction *job, spargel_status status, spargel_matrix **result) {
  free(job->given);
  free(job->on_host);
  return spg_finish_build(&job->build, status, result, NULL);
}

static spargel_status identity(construction *job, int64_t diagonal,
                               const spargel_convert_options *options) {
  SPG_TRY(begin(job, options, SPARGEL_F64));
  job->given->k = diagonal;
  SPG_TRY(spg_tabulate(&job->build.scratch, ex_const(1), SPARGEL_I32, 1, &job->given->values));
  return construct(job);
}

spargel_status spargel_identity(spargel_context *context, int64_t rows, int64_t cols,
                                int64_t diagonal, const spargel_convert_options *options,
                                spargel_matrix **result) {
  SPG_NOT_NULL(context);
  SPG_NOT_NULL(result);
  construction job = {{.scratch.context = context}, rows, cols, 1};
  return finish(&job, identity(&job, diagonal, options), result);
}

enum { NAME_BYTES = 32 };

static const char *name_of(int64_t j, char name[NAME_BYTES]) {
  snprintf(name, NAME_BYTES, "values[%" PRId64 "]", j);
  return name;
}

static spargel_status from_diagonals(construction *job, const int64_t *diagonals,
                                     const spargel_dense *const *values,
                                     const spargel_convert_options *options) {
  spargel_context *context = job->build.scratch.context;
  spargel_type common = SPARGEL_F64;
  char name[NAME_BYTES];
  for (int64_t j = 0; j < job->count; j++) {
    SPG_TRY(spg_check_dense(context, name_of(j, name), values[j]));
    common = spg_common_type(j ? common : values[j]->values.type, values[j]->values.type);
  }
  SPG_TRY(begin(job, options, common));
  for (int64_t j = 0; j < job->count; j++) {
    bool one_for_all = values[j]->rows == 1 && values[j]->cols == 1;
    int64_t length = spg_find_diagonal(job->rows, job->cols, diagonals[j]).length;
    job->given[j].k = diagonals[j];
    SPG_TRY(spg_source_vector(context, name_of(j, name), values[j], common,
                              one_for_all ? 1 : length, &job->given[j].values));
  }
  return construct(job);
}

spargel_status spargel_from_diagonals(spargel_context *context, int64_t rows, int64_t cols,
                                      int64_t count, const int64_t *diagonals,
                                      const spargel_dense *const *values,
                                      const spargel_convert_options *options,
                                      spargel_matrix **result) {
  SPG_NOT_NULL(context);
  SPG_NOT_NULL(result);
  SPG_TRY(spg_check_size("count", count));
  SPG_REQUIRE(diagonals || count == 0, "diagonals is NULL");
  SPG_REQUIRE(values || count == 0, "values is NULL");
  construction job = {{.scratch.context = context}, rows, cols, count};
  return finish(&job, from_diagonals(&job, diagonals, values, options), result);
}
