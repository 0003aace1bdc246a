#include "index/extract.h"

#include <stdio.h>
#include <stdlib.h>

#include "core/host.h"
#include "core/sized.h"
#include "index/comparison.h"

enum { DEFAULT_BATCH_BYTES = 32 << 20 };

static void finish_plan(spargel_plan *base) {
  spg_extract_plan *plan = (spg_extract_plan *)base;
  spargel_synchronize(base->arena.context); /* the matrices may be another context's */
  spg_close_batches(plan);
  free(plan->fields[SPG_SET_BYTES]);
  spg_free_sets(&plan->rows);
  spg_free_sets(&plan->cols);
  spargel_matrix_destroy(plan->matrix);
}

const spg_plan_kind spg_extract_kind = {"spargel_extract_plan", sizeof(spg_extract_plan),
                                        finish_plan, NULL};

static spargel_status read_options(spg_extract_plan *plan, const spargel_extract_options *options) {
  spargel_extract_options *ours = &plan->options;
  spargel_type type = plan->matrix->values.type;
  SPG_TRY(spg_sized_read("options", options, ours, sizeof *ours));
  SPG_REQUIRE((unsigned)ours->output <= SPARGEL_OUTPUT_BITS,
              "options->output is %d, which names no output", (int)ours->output);
  SPG_REQUIRE((unsigned)ours->comparison <= SPARGEL_LESS_OR_EQUAL,
              "options->comparison is %d, which names no comparison", (int)ours->comparison);
  SPG_REQUIRE(!isnan(ours->threshold), "options->threshold is a NaN");
  SPG_TRY(spg_check_size("options->batch_bytes", ours->batch_bytes));
  SPG_TRY(spg_check_flags("options", ours->flags, SPARGEL_BATCHES_ON_DEVICE));
  ours->batch_bytes = ours->batch_bytes ? ours->batch_bytes : DEFAULT_BATCH_BYTES;
  plan->job.output = ours->output;
  if (ours->output == SPARGEL_OUTPUT_VALUES) {
    SPG_REQUIRE(ours->comparison == SPARGEL_NOT_EQUAL && ours->threshold == 0,
                "options has a comparison or threshold, so its output must be bytes or bits");
    return SPARGEL_OK;
  }
  if (spg_is_complex(type))
    return SPG_FAIL(SPARGEL_TYPE_MISMATCH, "A has type %s, which a threshold does not compare with",
                    spargel_type_name(type));
  plan->job.test = spg_key_range_for(type, ours->comparison, ours->threshold);
  return SPARGEL_OK;
}

static spargel_status read_both_sets(spg_extract_plan *plan, const spargel_sets *rows,
                                     const spargel_sets *cols) {
  spg_arena *arena = &plan->base.arena;
  const spargel_matrix *A = &plan->view.csr;
  SPG_TRY(spg_read_sets(arena, "rows", rows, cols ? A->rows : spg_min(A->rows, A->cols),
                        A->index_type, &plan->rows));
  if (cols)
    SPG_TRY(spg_read_sets(arena, "cols", cols, A->cols, A->index_type, &plan->cols));
  const spg_sets *across = cols ? &plan->cols : &plan->rows;
  SPG_REQUIRE(across->count == plan->rows.count, "rows has %" PRId64 " sets, but cols has %" PRId64,
              plan->rows.count, across->count);
  plan->job.row_indices = plan->rows.indices;
  plan->job.column_indices = across->indices;
  plan->fields[SPG_SET_FIRST_ROW] = plan->rows.firsts;
  plan->fields[SPG_SET_ROWS] = plan->rows.sizes;
  plan->fields[SPG_SET_FIRST_COLUMN] = across->firsts;
  plan->fields[SPG_SET_COLS] = across->sizes;
  return SPARGEL_OK;
}

/* Sets the running sums of bytes and tiles. */
static spargel_status lay_out(spg_extract_plan *plan) {
  int64_t count = plan->rows.count, **fields = plan->fields;
  int64_t *bytes = spg_host_alloc(count + 1, 3 * sizeof *bytes), **tiles = fields + SPG_SET_TILES;
  if (!bytes)
    return SPARGEL_OUT_OF_MEMORY;
  for (int i = 0; i < 3; i++)
    fields[SPG_SET_BYTES + i] = bytes + i * (count + 1);
  size_t value_bytes = spargel_type_size(plan->matrix->values.type);
  for (int64_t k = 0; k < count; k++) {
    int64_t rows = fields[SPG_SET_ROWS][k], cols = fields[SPG_SET_COLS][k];
    int64_t pitch = spg_row_bytes(plan->job.output, value_bytes, cols);
    if (pitch > 0 && rows > (SPG_MAX_SIZE - bytes[k]) / pitch)
      return SPG_FAIL(SPARGEL_OVERFLOW, "the blocks would take more than 2^56 bytes");
    bytes[k + 1] = bytes[k] + rows * pitch;
    plan->largest_block = spg_max(plan->largest_block, rows * pitch);
    for (int kind = SPG_NARROW; kind <= SPG_WIDE; kind++)
      tiles[kind][k + 1] = tiles[kind][k];
    tiles[cols > SPG_NARROW_COLS][k + 1] += spg_tiles_down(rows, cols) * spg_tiles_across(cols);
  }
  return SPARGEL_OK;
}

/* The kernels need offsets. For sorted COO they get those of the rows that have entries, and of one
 * empty row after them, and the sets' rows are renumbered to match. */
static spargel_status use_occupied_rows(spg_extract_plan *plan) {
  spg_arena *arena = &plan->base.arena;
  const spargel_matrix *A = &plan->view.csr;
  spg_array given = plan->job.row_indices;
  spg_selection firsts;
  SPG_TRY(spg_select(arena, spg_begins_row(A), A->entries, &firsts));
  spg_expr first = ex_load(firsts.list, ex_min(ex_index(), ex_const(firsts.count)));
  SPG_TRY(spg_tabulate(arena, ex_plus(first, A->base), A->index_type, firsts.count + 2,
                       &plan->job.offsets));
  spg_expr start = spg_row_start(A, ex_at(given)), end = spg_row_start(A, ex_plus(ex_at(given), 1));
  spg_expr row =
      ex_where(ex_less(start, end), ex_load(firsts.ranks, start), ex_const(firsts.count));
  SPG_TRY(spg_tabulate(arena, row, A->index_type, given.count, &plan->job.row_indices));
  spg_arena_drop(arena, firsts.ranks);
  spg_arena_drop(arena, firsts.list);
  return SPARGEL_OK;
}

static spargel_status fill_plan(spg_extract_plan *plan, const spargel_sets *rows,
                                const spargel_sets *cols, const spargel_extract_options *options) {
  spg_arena *arena = &plan->base.arena;
  spg_extraction *job = &plan->job;
  SPG_TRY(read_options(plan, options));
  SPG_TRY(spg_open_rows_or_coo(arena, plan->matrix, &plan->view));
  SPG_TRY(spg_take_values(arena, plan->matrix->values, plan->matrix->values.type, &plan->view));
  job->offsets = plan->view.csr.offsets;
  job->columns = plan->view.csr.column_indices;
  job->values = plan->view.csr.values;
  job->base = plan->view.csr.base;
  SPG_TRY(read_both_sets(plan, rows, cols));
  if (plan->view.csr.format == SPARGEL_COO)
    SPG_TRY(use_occupied_rows(plan));
  SPG_TRY(lay_out(plan));
  for (int field = 0; field < SPG_SET_FIELDS; field++) {
    SPG_TRY(spg_arena_alloc(arena, SPARGEL_I64, plan->rows.count + 1, &job->sets[field]));
    SPG_TRY(spg_upload(arena->context, job->sets[field], plan->fields[field]));
  }
  snprintf(plan->base.description, sizeof plan->base.description,
           "extraction of %" PRId64 " blocks in %" PRId64 " bytes", plan->rows.count,
           spg_bytes_of_sets(plan, 0, plan->rows.count));
  return SPARGEL_OK;
}

spargel_status spargel_extract_plan(spargel_context *context, const spargel_matrix *A,
                                    const spargel_sets *rows, const spargel_sets *cols,
                                    const spargel_extract_options *options, spargel_plan **plan) {
  SPG_TRY(spg_check_matrix(context, "A", A));
  SPG_NOT_NULL(plan);
  spargel_plan *fresh;
  SPG_TRY(spg_plan_create(context, &spg_extract_kind, &fresh));
  ((spg_extract_plan *)fresh)->matrix = spg_matrix_retain(A);
  return spg_publish_plan(fresh, fill_plan((spg_extract_plan *)fresh, rows, cols, options), plan);
}

spargel_status spg_describe_batch(const spg_extract_plan *plan, const char *name, int64_t first,
                                  int64_t end, const void *data, spargel_block_batch *batch) {
  spargel_block_batch ours = {.first = first,
                              .count = end - first,
                              .bytes = spg_bytes_of_sets(plan, first, end),
                              .rows = plan->fields[SPG_SET_ROWS] + first,
                              .cols = plan->fields[SPG_SET_COLS] + first,
                              .offsets = plan->fields[SPG_SET_BYTES] + first,
                              .data = data};
  return spg_sized_write(name, batch, &ours, sizeof ours);
}

spargel_status spargel_extract_layout(const spargel_plan *plan, spargel_block_batch *layout) {
  SPG_TRY(spg_check_plan(plan, &spg_extract_kind));
  const spg_extract_plan *own = (const spg_extract_plan *)plan;
  return spg_describe_batch(own, "layout", 0, own->rows.count, NULL, layout);
}

spargel_status spg_refresh_extraction(spg_extract_plan *plan) {
  return spg_retake_values(plan->base.arena.context, plan->matrix->values, &plan->view);
}

spargel_status spg_extract_sets(spg_extract_plan *plan, int64_t first, int64_t end, spg_array out) {
  spargel_context *context = plan->base.arena.context;
  spg_extraction *job = &plan->job;
  job->first_set = first;
  job->end_set = end;
  job->first_byte = plan->fields[SPG_SET_BYTES][first];
  job->out = (spg_array){out.buffer, out.offset, spg_bytes_of_sets(plan, first, end), SPARGEL_I8};
  for (int kind = SPG_NARROW; kind <= SPG_WIDE; kind++) {
    job->first_tile[kind] = plan->fields[SPG_SET_TILES + kind][first];
    job->end_tile[kind] = plan->fields[SPG_SET_TILES + kind][end];
  }
  return job->out.count ? context->backend->extraction->extract(context, job) : SPARGEL_OK;
}

spargel_status spg_check_output(const spg_extract_plan *plan, const void *output, int64_t bytes) {
  int64_t needed = spg_bytes_of_sets(plan, 0, plan->rows.count);
  size_t alignment = plan->job.output == SPARGEL_OUTPUT_VALUES
                         ? spg_part_size(plan->job.values.type)
                     : plan->job.output == SPARGEL_OUTPUT_BITS ? sizeof(uint64_t)
                                                               : 1;
  SPG_REQUIRE(bytes >= needed, "bytes is %" PRId64 ", but the blocks take %" PRId64, bytes, needed);
  SPG_REQUIRE(output || needed == 0, "output is NULL");
  SPG_REQUIRE((uintptr_t)output % alignment == 0, "output is not aligned to %zu bytes", alignment);
  return SPARGEL_OK;
}

static spargel_status run_into(spg_arena *scratch, spg_extract_plan *plan, void *output) {
  spg_array out;
  SPG_TRY(spg_arena_wrap(scratch, "output", output, SPARGEL_I8,
                         spg_bytes_of_sets(plan, 0, plan->rows.count), &out));
  SPG_REQUIRE(!spg_arrays_overlap(scratch->context, out, plan->matrix->values),
              "output overlaps the values of A");
  SPG_TRY(spg_refresh_extraction(plan));
  return spg_extract_sets(plan, 0, plan->rows.count, out);
}

spargel_status spargel_extract_run(spargel_plan *plan, void *output, int64_t bytes) {
  SPG_TRY(spg_check_plan(plan, &spg_extract_kind));
  SPG_TRY(spg_check_output((spg_extract_plan *)plan, output, bytes));
  spg_arena scratch = {.context = plan->arena.context};
  spargel_status status = run_into(&scratch, (spg_extract_plan *)plan, output);
  spg_arena_free(&scratch);
  return status;
}
