/* Joins matrices. Each block adds its row lengths to the result's, a scan turns those into offsets,
 * and each block is then written after the blocks to its left. If all the blocks are sorted CSC,
 * their transposes are joined. A hypersparse result is assembled from the blocks' entries. */
#include <stdio.h>
#include <stdlib.h>

#include "core/host.h"
#include "matrix/build.h"
#include "matrix/sorted.h"

typedef struct {
  const spargel_matrix *given;
  int64_t row, column; /* of its corner in `whole` */
  spg_sorted_view sorted;
  spargel_matrix csr; /* a view */
} block;

typedef struct {
  spg_build build;
  block *blocks; /* row by row, without the NULLs */
  int64_t count;
  int64_t stored; /* the values of all the blocks */
  int64_t *sizes; /* for a grid: its heights and then its widths */
  spargel_matrix whole;
  bool transposed;
} joining;

static spargel_status start(joining *job, const spargel_matrix *const *blocks, int64_t count) {
  SPG_REQUIRE(blocks || count == 0, "blocks is NULL");
  for (int64_t k = 0; k < count; k++) {
    char name[32];
    snprintf(name, sizeof name, "blocks[%" PRId64 "]", k);
    if (blocks[k])
      SPG_TRY(spg_check_matrix(job->build.scratch.context, name, blocks[k]));
  }
  job->blocks = spg_host_alloc(count + 1, sizeof *job->blocks);
  return job->blocks ? SPARGEL_OK : SPARGEL_OUT_OF_MEMORY;
}

static spargel_status extend(int64_t *total, int64_t size) {
  *total += size;
  return *total <= SPG_MAX_SIZE
             ? SPARGEL_OK
             : SPG_FAIL(SPARGEL_OVERFLOW, "the result would be larger than the limit of 2^56");
}

static spargel_status check_same_size(int64_t *known, int64_t size, int64_t i, int64_t j,
                                      const char *what) {
  SPG_REQUIRE(*known < 0 || *known == size,
              "incompatible %s dimensions: the block in row %" PRId64 " and column %" PRId64
              " of the grid has %" PRId64 " %ss, but its neighbours have %" PRId64,
              what, i, j, size, what, *known);
  *known = size;
  return SPARGEL_OK;
}

/* Replaces each size with the sum of those before it. */
static spargel_status find_corners(int64_t *sizes, int64_t count, int64_t *total) {
  for (int64_t i = 0; i < count; i++) {
    int64_t size = spg_max(sizes[i], 0);
    sizes[i] = *total;
    SPG_TRY(extend(total, size));
  }
  return SPARGEL_OK;
}

static spargel_status place_grid(joining *job, int64_t down, int64_t across,
                                 const spargel_matrix *const *blocks) {
  SPG_TRY(spg_check_size("grid_rows", down));
  SPG_TRY(spg_check_size("grid_cols", across));
  SPG_REQUIRE(across == 0 || down <= SPG_MAX_SIZE / across, "the grid has more than 2^56 blocks");
  int64_t count = down * across;
  SPG_TRY(start(job, blocks, count));
  if (count == 0)
    return SPARGEL_OK;
  int64_t *heights = job->sizes = spg_host_alloc(down + across, sizeof *heights);
  if (!heights)
    return SPARGEL_OUT_OF_MEMORY;
  int64_t *widths = heights + down;
  for (int64_t i = 0; i < down + across; i++)
    job->sizes[i] = -1;
  for (int64_t k = 0; k < count; k++)
    if (blocks[k]) {
      int64_t i = k / across, j = k % across;
      SPG_TRY(check_same_size(&heights[i], blocks[k]->rows, i, j, "row"));
      SPG_TRY(check_same_size(&widths[j], blocks[k]->cols, i, j, "column"));
    }
  SPG_TRY(find_corners(heights, down, &job->whole.rows));
  SPG_TRY(find_corners(widths, across, &job->whole.cols));
  for (int64_t k = 0; k < count; k++)
    if (blocks[k])
      job->blocks[job->count++] = (block){blocks[k], heights[k / across], widths[k % across]};
  return SPARGEL_OK;
}

static spargel_status place_diagonal(joining *job, int64_t count,
                                     const spargel_matrix *const *blocks) {
  SPG_TRY(spg_check_size("count", count));
  SPG_TRY(start(job, blocks, count));
  for (int64_t k = 0; k < count; k++) {
    SPG_REQUIRE(blocks[k], "blocks[%" PRId64 "] is NULL", k);
    job->blocks[job->count++] = (block){blocks[k], job->whole.rows, job->whole.cols};
    SPG_TRY(extend(&job->whole.rows, blocks[k]->rows));
    SPG_TRY(extend(&job->whole.cols, blocks[k]->cols));
  }
  return SPARGEL_OK;
}

static int compare_corners(const void *left, const void *right) {
  const block *a = left, *b = right;
  return a->row != b->row ? (a->row > b->row) - (a->row < b->row)
                          : (a->column > b->column) - (a->column < b->column);
}

static void transpose_if_all_csc(joining *job) {
  block *end = job->blocks + job->count;
  for (const block *next = job->blocks; next < end; next++)
    if (next->given->format != SPARGEL_CSC || !next->given->sorted)
      return;
  job->transposed = true;
  job->whole = spg_csr_view(job->whole.cols, job->whole.rows, 0, SPARGEL_I32);
  for (block *next = job->blocks; next < end; next++)
    *next = (block){next->given, next->column, next->row};
  qsort(job->blocks, (size_t)job->count, sizeof *job->blocks, compare_corners);
}

static spargel_status open_block(joining *job, block *part) {
  spg_rows lines;
  if (!job->transposed)
    SPG_TRY(spg_open_sorted(job->build.scratch.context, part->given, job->build.options.value_type,
                            false, &part->sorted));
  const spargel_matrix *source = job->transposed ? part->given : part->sorted.csr;
  SPG_TRY(spg_open_lines(&job->build.scratch, source, &lines));
  part->csr = lines.csr;
  part->csr.values = source->values;
  return SPARGEL_OK;
}

static spargel_status begin(joining *job, const spargel_convert_options *options) {
  spargel_matrix like = {.index_type = SPARGEL_I32, .values.type = SPARGEL_F64};
  for (int64_t k = 0; k < job->count; k++)
    like = spg_like_both(k ? &like : job->blocks[k].given, job->blocks[k].given);
  SPG_TRY(spg_begin_build(&job->build, options, &like, SPARGEL_DROP_ZEROS));
  transpose_if_all_csc(job);
  job->whole.index_type = like.index_type;
  for (int64_t k = 0; k < job->count; k++)
    SPG_TRY(extend(&job->stored, job->blocks[k].given->entries));
  return SPARGEL_OK;
}

static spargel_status open_blocks(joining *job) {
  spargel_matrix *whole = &job->whole;
  for (block *next = job->blocks; next < job->blocks + job->count; next++) {
    SPG_TRY(open_block(job, next));
    whole->entries += next->csr.entries;
  }
  whole->index_type =
      spg_wider_index(whole->index_type, spg_index_type_for(spg_largest_index(whole)));
  return SPARGEL_OK;
}

/* Writes a block's entries after those that `whole`, as COO, has so far. */
static spargel_status append_entries(spg_arena *scratch, const block *part, spargel_matrix *whole) {
  spargel_context *context = scratch->context;
  spg_entries own;
  SPG_TRY(spg_list_entries(scratch, part->given, &own));
  int64_t first = whole->entries;
  whole->entries += own.count;
  SPG_TRY(spg_evaluate(context, ex_plus(own.row, part->row),
                       spg_array_slice(whole->row_indices, first, own.count)));
  SPG_TRY(spg_evaluate(context, ex_plus(own.column, part->column),
                       spg_array_slice(whole->column_indices, first, own.count)));
  return spg_gather(context, part->given->values, (spg_value_map){.positions = own.positions},
                    spg_array_slice(whole->values, first, own.count));
}

/* The values wait in double precision, so that repeated entries are summed before any rounding. */
static spargel_status join_entries(joining *job) {
  spg_arena *scratch = &job->build.scratch;
  spargel_matrix *whole = &job->whole;
  whole->format = SPARGEL_COO;
  SPG_TRY(spg_arena_alloc(scratch, SPARGEL_I64, job->stored, &whole->row_indices));
  SPG_TRY(spg_arena_alloc(scratch, SPARGEL_I64, job->stored, &whole->column_indices));
  SPG_TRY(spg_arena_alloc(scratch, spg_double_type(job->build.values.type), job->stored,
                          &whole->values));
  for (int64_t k = 0; k < job->count; k++)
    SPG_TRY(append_entries(scratch, &job->blocks[k], whole));
  job->build.values = whole->values;
  spg_entries entries = spg_place_values(whole);
  return spg_build_entries(&job->build, &entries);
}

static spargel_status add_lengths(spargel_context *context, const block *part, spg_array totals) {
  spg_array own = spg_array_slice(totals, part->row, part->csr.rows);
  return spg_evaluate(context, ex_add(ex_at(own), ex_length(part->csr.offsets)), own);
}

/* Copies a block that shares its rows with no other. Its entries are contiguous in the result, from
 * position `first`. */
static spargel_status copy_block(const joining *job, const block *part, int64_t first) {
  spargel_context *context = job->build.scratch.context;
  int64_t count = part->csr.entries;
  SPG_TRY(spg_evaluate(context, ex_plus(spg_column_at(&part->csr, ex_index()), part->column),
                       spg_array_slice(job->whole.column_indices, first, count)));
  return spg_cast(context, part->csr.values, spg_array_slice(job->whole.values, first, count));
}

/* Writes a block that shares its rows with others. `cursors` has the next free position in each
 * row, and is advanced. */
static spargel_status scatter_block(joining *job, const block *part, spg_array cursors) {
  spg_arena *scratch = &job->build.scratch;
  const spargel_matrix *csr = &part->csr, *whole = &job->whole;
  spg_array targets, columns;
  spg_rows typed = {.csr.entries = csr->entries};
  SPG_TRY(
      spg_tabulate(scratch, spg_place_values(csr).row, whole->index_type, csr->entries, &targets));
  spg_expr row = ex_at(targets), in_row = ex_sub(ex_index(), spg_row_start(csr, row));
  SPG_TRY(spg_evaluate(scratch->context, ex_add(ex_load(cursors, ex_plus(row, part->row)), in_row),
                       targets));
  SPG_TRY(spg_tabulate(scratch, ex_plus(spg_column_at(csr, ex_index()), part->column),
                       whole->index_type, csr->entries, &columns));
  SPG_TRY(
      spg_scatter(scratch->context, columns, ex_at(targets), csr->entries, whole->column_indices));
  spg_arena_drop(scratch, columns);
  SPG_TRY(spg_take_values(scratch, csr->values, whole->values.type, &typed));
  SPG_TRY(
      spg_scatter(scratch->context, typed.csr.values, ex_at(targets), csr->entries, whole->values));
  spg_arena_drop(scratch, typed.csr.values);
  spg_arena_drop(scratch, targets);
  return add_lengths(scratch->context, part, cursors);
}

static spargel_status write_blocks(joining *job) {
  spg_array cursors = {0}, offsets = job->whole.offsets;
  int64_t written = 0;
  for (int64_t k = 0; k < job->count; written += job->blocks[k++].csr.entries) {
    const block *part = &job->blocks[k];
    bool alone =
        (k == 0 || part[-1].row != part->row) && (k + 1 == job->count || part[1].row != part->row);
    if (!alone && !spg_array_present(cursors))
      SPG_TRY(
          spg_tabulate(&job->build.scratch, ex_at(offsets), offsets.type, offsets.count, &cursors));
    SPG_TRY(alone ? copy_block(job, part, written) : scatter_block(job, part, cursors));
  }
  return SPARGEL_OK;
}

static spargel_status join(joining *job, const spargel_convert_options *options) {
  spg_arena *scratch = &job->build.scratch;
  spargel_matrix *whole = &job->whole;
  SPG_TRY(begin(job, options));
  if (!job->transposed && spg_is_hypersparse(whole->rows, job->stored))
    return join_entries(job);
  SPG_TRY(open_blocks(job));
  SPG_TRY(spg_tabulate(scratch, ex_const(0), whole->index_type, whole->rows + 1, &whole->offsets));
  for (int64_t k = 0; k < job->count; k++)
    SPG_TRY(add_lengths(scratch->context, &job->blocks[k], whole->offsets));
  SPG_TRY(scratch->context->backend->structure->scan(scratch->context, whole->offsets));
  SPG_TRY(spg_arena_alloc(scratch, whole->index_type, whole->entries, &whole->column_indices));
  SPG_TRY(spg_arena_alloc(scratch, job->build.options.value_type, whole->entries, &whole->values));
  SPG_TRY(write_blocks(job));
  job->build.values = whole->values;
  return spg_build_rows(&job->build, whole, job->transposed, (spg_array){0});
}

/* Joins the blocks if `status`, the result of placing them, is a success, and then frees the
 * job. */
static spargel_status finish(joining *job, spargel_status status,
                             const spargel_convert_options *options, spargel_matrix **result) {
  if (status == SPARGEL_OK)
    status = join(job, options);
  for (int64_t k = 0; k < job->count; k++)
    spg_close_sorted(&job->blocks[k].sorted);
  free(job->blocks);
  free(job->sizes);
  return spg_finish_build(&job->build, status, result, NULL);
}

spargel_status spargel_concatenate(spargel_context *context, int64_t grid_rows, int64_t grid_cols,
                                   const spargel_matrix *const *blocks,
                                   const spargel_convert_options *options,
                                   spargel_matrix **result) {
  SPG_NOT_NULL(context);
  SPG_NOT_NULL(result);
  joining job = {{.scratch.context = context}, .whole = spg_csr_view(0, 0, 0, SPARGEL_I32)};
  return finish(&job, place_grid(&job, grid_rows, grid_cols, blocks), options, result);
}

spargel_status spargel_block_diagonal(spargel_context *context, int64_t count,
                                      const spargel_matrix *const *blocks,
                                      const spargel_convert_options *options,
                                      spargel_matrix **result) {
  SPG_NOT_NULL(context);
  SPG_NOT_NULL(result);
  joining job = {{.scratch.context = context}, .whole = spg_csr_view(0, 0, 0, SPARGEL_I32)};
  return finish(&job, place_diagonal(&job, count, blocks), options, result);
}
