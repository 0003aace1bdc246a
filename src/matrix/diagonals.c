/* Matrices from their diagonals. With the diagonals in ascending order, each row crosses a run of
 * them, so the place of every element in sorted CSR is known without a sort. */
#include "matrix/diagonals.h"

#include <stdio.h>
#include <stdlib.h>

#include "core/host.h"
#include "matrix/build.h"
#include "matrix/dense.h"

typedef struct {
  int64_t k;
  spg_diagonal line;
  spg_array values; /* one for each element, or one for all */
} given_diagonal;

typedef struct {
  spg_build build;
  int64_t rows, cols, count;
  given_diagonal *given;
  spargel_matrix csr; /* a view of the result */
} construction;

static spargel_status begin(construction *job, const spargel_convert_options *options,
                            spargel_type value_type) {
  SPG_TRY(spg_check_size("rows", job->rows));
  SPG_TRY(spg_check_size("cols", job->cols));
  SPG_TRY(spg_begin_new(&job->build, options, value_type));
  job->given = spg_host_alloc(job->count + 1, sizeof *job->given);
  return job->given ? SPARGEL_OK : SPARGEL_OUT_OF_MEMORY;
}

static given_diagonal locate(const construction *job, int64_t k) {
  return (given_diagonal){k, spg_find_diagonal(job->rows, job->cols, k)};
}

static int compare_diagonals(const void *left, const void *right) {
  const given_diagonal *a = left, *b = right;
  return (a->k > b->k) - (a->k < b->k);
}

/* Sorts the diagonals, and leaves out those without elements. */
static spargel_status put_in_order(construction *job) {
  int64_t entries = 0, kept = 0;
  qsort(job->given, (size_t)job->count, sizeof *job->given, compare_diagonals);
  for (int64_t j = 1; j < job->count; j++)
    SPG_REQUIRE(job->given[j - 1].k != job->given[j].k,
                "diagonals names %" PRId64 " more than once", job->given[j].k);
  for (int64_t j = 0; j < job->count; j++) {
    entries += job->given[j].line.length;
    if (entries > SPG_MAX_SIZE)
      return SPG_FAIL(SPARGEL_OVERFLOW, "the result would have more than 2^56 entries");
    if (job->given[j].line.length > 0)
      job->given[kept++] = job->given[j];
  }
  job->count = kept;
  return spg_view_of_result(&job->build, job->rows, job->cols, entries, &job->csr);
}

/* Writes the columns and the values of a diagonal's elements. */
static spargel_status write_elements(spg_arena *scratch, const given_diagonal *given,
                                     spg_array columns, spg_array values) {
  spargel_context *context = scratch->context;
  spg_array source = given->values;
  spg_value_map map = {0};
  if (source.count < values.count) { /* a gather is quickest if it need not convert */
    SPG_TRY(spg_arena_alloc(scratch, values.type, 1, &source));
    SPG_TRY(spg_cast(context, given->values, source));
    SPG_TRY(spg_zero(context, columns));
    map.positions = columns;
  }
  SPG_TRY(spg_gather(context, source, map, values));
  if (spg_array_present(map.positions))
    spg_arena_drop(scratch, source);
  return spg_evaluate(context, ex_plus(ex_index(), given->line.column), columns);
}

/* Lists the entries diagonal by diagonal, which needs no memory for each row. */
static spargel_status build_hypersparse(construction *job) {
  spg_arena *scratch = &job->build.scratch;
  spargel_matrix *coo = &job->csr;
  coo->format = SPARGEL_COO;
  SPG_TRY(spg_arena_alloc(scratch, coo->index_type, coo->entries, &coo->row_indices));
  for (int64_t j = 0, first = 0; j < job->count; first += job->given[j++].line.length) {
    spg_diagonal line = job->given[j].line;
    SPG_TRY(spg_evaluate(scratch->context, ex_plus(ex_index(), line.row),
                         spg_array_slice(coo->row_indices, first, line.length)));
    SPG_TRY(write_elements(scratch, &job->given[j],
                           spg_array_slice(coo->column_indices, first, line.length),
                           spg_array_slice(coo->values, first, line.length)));
  }
  spg_entries entries = spg_place_values(coo);
  return spg_build_entries(&job->build, &entries);
}

static spargel_status fill_from_one(construction *job) {
  spargel_matrix *csr = &job->csr;
  spg_expr before = ex_max(ex_plus(ex_index(), -job->given->line.row), ex_const(0));
  SPG_TRY(spg_tabulate(&job->build.scratch, ex_min(before, ex_const(csr->entries)), csr->index_type,
                       csr->rows + 1, &csr->offsets));
  csr->longest_row = 1;
  return write_elements(&job->build.scratch, job->given, csr->column_indices, csr->values);
}

static spargel_status upload_diagonals(construction *job, spg_array *diagonals) {
  SPG_TRY(spg_arena_alloc(&job->build.scratch, SPARGEL_I64, job->count, diagonals));
  int64_t *on_host = spg_host_alloc(job->count + 1, sizeof *on_host);
  if (!on_host)
    return SPARGEL_OUT_OF_MEMORY;
  for (int64_t j = 0; j < job->count; j++)
    on_host[j] = job->given[j].k;
  spargel_status status = spg_upload(job->build.scratch.context, *diagonals, on_host);
  free(on_host);
  return status;
}

/* Sets the offsets. The element of diagonal number j in row i belongs at position shifts[i] + j. */
static spargel_status lay_out_rows(construction *job, spg_array *shifts) {
  spg_arena *scratch = &job->build.scratch;
  spargel_matrix *csr = &job->csr;
  spg_array diagonals;
  SPG_TRY(upload_diagonals(job, &diagonals));
  /* Row i crosses the diagonals from -i up to cols - i. */
  SPG_TRY(spg_tabulate(scratch, ex_search(diagonals, ex_times(ex_index(), -1)), csr->index_type,
                       csr->rows, shifts));
  spg_expr end = ex_search(diagonals, ex_sub(ex_const(csr->cols), ex_index()));
  SPG_TRY(spg_offsets_of(scratch, ex_sub(end, ex_at(*shifts)), csr->index_type, csr->rows,
                         &csr->offsets));
  return spg_evaluate(scratch->context, ex_sub(ex_at(csr->offsets), ex_at(*shifts)), *shifts);
}

static spargel_status fill_from_many(construction *job) {
  spg_arena *scratch = &job->build.scratch;
  const spargel_matrix *csr = &job->csr;
  int64_t longest = spg_min(csr->rows, csr->cols);
  spg_array shifts, columns, values;
  SPG_TRY(lay_out_rows(job, &shifts));
  SPG_TRY(spg_arena_alloc(scratch, csr->index_type, longest, &columns));
  SPG_TRY(spg_arena_alloc(scratch, csr->values.type, longest, &values));
  for (int64_t j = 0; j < job->count; j++) {
    spg_diagonal line = job->given[j].line;
    spg_expr place = ex_plus(ex_near(shifts, line.row), j);
    columns.count = values.count = line.length;
    SPG_TRY(write_elements(scratch, &job->given[j], columns, values));
    SPG_TRY(spg_scatter(scratch->context, columns, place, line.length, csr->column_indices));
    SPG_TRY(spg_scatter(scratch->context, values, place, line.length, csr->values));
  }
  return SPARGEL_OK;
}

static spargel_status construct(construction *job) {
  spg_arena *scratch = &job->build.scratch;
  spargel_matrix *csr = &job->csr;
  SPG_TRY(put_in_order(job));
  SPG_TRY(spg_arena_alloc(scratch, csr->index_type, csr->entries, &csr->column_indices));
  SPG_TRY(spg_arena_alloc(scratch, job->build.options.value_type, csr->entries, &csr->values));
  job->build.values = csr->values;
  if (spg_is_hypersparse(csr->rows, csr->entries))
    return build_hypersparse(job);
  SPG_TRY(job->count == 1 ? fill_from_one(job) : fill_from_many(job));
  return spg_build_rows(&job->build, csr, false, (spg_array){0});
}

static spargel_status finish(construction *job, spargel_status status, spargel_matrix **result) {
  free(job->given);
  return spg_finish_build(&job->build, status, result, NULL);
}

static spargel_status identity(construction *job, int64_t diagonal,
                               const spargel_convert_options *options) {
  SPG_TRY(begin(job, options, SPARGEL_F64));
  *job->given = locate(job, diagonal);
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
    job->given[j] = locate(job, diagonals[j]);
    SPG_TRY(spg_source_vector(context, name_of(j, name), values[j], common,
                              one_for_all ? 1 : job->given[j].line.length, &job->given[j].values));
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
