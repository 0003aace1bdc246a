#include "multiply/in_place_product.h"

#include <stdio.h>

#include "matrix/entries.h"

static spg_blocks blocks_of(const spargel_matrix *A, bool conjugate) {
  int64_t b = A->block;
  spg_blocks blocks = {.rows = A->rows,
                       .cols = A->cols,
                       .blocks = spg_index_count(A),
                       .size = (int)b,
                       .base = A->base,
                       .conjugate = conjugate,
                       .offsets = A->offsets,
                       .columns = A->column_indices,
                       .values = A->values,
                       .block_stride = b * b,
                       .row_stride = A->column_major_blocks ? 1 : b,
                       .column_stride = A->column_major_blocks ? b : 1};
  if (A->format == SPARGEL_BLOCKED_ELL) {
    blocks.width = spg_ell_width(A);
    blocks.block_stride = b;
    blocks.row_stride = blocks.width * b;
    blocks.block_row_skip = (b - 1) * blocks.row_stride;
  }
  return blocks;
}

static spargel_status build_rows(spg_arena *scratch, spg_arena *arena, const spargel_matrix *A,
                                 spargel_op op, spg_csr *rows) {
  spg_entries entries;
  spg_ordered_entries grouped;
  SPG_TRY(spg_list_entries(scratch, A, &entries));
  if (spg_transposes(op))
    spg_transpose_entries(&entries);
  SPG_TRY(spg_group_entries(scratch, &entries, &grouped));
  spargel_type type = spg_index_type_for(spg_max(A->entries, spg_max(A->rows, A->cols)));
  rows->entries = entries.count;
  SPG_TRY(spg_tabulate(arena, grouped.row_start, type, entries.rows + 1, &rows->offsets));
  SPG_TRY(spg_tabulate(arena, grouped.column, type, entries.count, &rows->columns));
  if (spg_array_present(grouped.values.positions))
    SPG_TRY(spg_tabulate(arena, ex_at(grouped.values.positions), type, entries.count,
                         &rows->positions));
  return spg_longest_row(arena->context, rows->offsets, &rows->longest_row);
}

static spargel_status find_rows(spg_arena *arena, const spargel_matrix *A, spargel_op op,
                                spg_csr *rows) {
  bool transposed = spg_transposes(op);
  *rows = (spg_csr){.rows = transposed ? A->cols : A->rows,
                    .cols = transposed ? A->rows : A->cols,
                    .entries = A->entries,
                    .values = A->values,
                    .conjugate = spg_conjugates(op)};
  if (A->format == (transposed ? SPARGEL_CSC : SPARGEL_CSR)) {
    rows->longest_row = A->longest_row;
    rows->base = A->base;
    rows->offsets = A->offsets;
    rows->columns = transposed ? A->row_indices : A->column_indices;
    return SPARGEL_OK;
  }
  spg_arena scratch = {.context = arena->context};
  spargel_status status = build_rows(&scratch, arena, A, op, rows);
  spg_arena_free(&scratch);
  return status;
}

/* Leaves the product's kind alone if the columns of op(A) are not stored as such, or if the back
 * end would rather go by rows. */
static spargel_status try_by_columns(spg_arena *arena, const spargel_matrix *A, spargel_op op,
                                     spargel_type vector_type, spg_in_place_product *product) {
  const spg_spmv_ops *ops = arena->context->backend->spmv;
  bool transposed = spg_transposes(op);
  if (!ops->schedule_transposed || A->format != (transposed ? SPARGEL_CSR : SPARGEL_CSC) ||
      A->entries == 0)
    return SPARGEL_OK;
  SPG_TRY(find_rows(arena, A, transposed ? SPARGEL_OP_NONE : SPARGEL_OP_TRANSPOSE, &product->rows));
  product->rows.conjugate = spg_conjugates(op);
  SPG_TRY(ops->schedule_transposed(arena, &product->rows, vector_type, &product->by_columns));
  if (product->by_columns.parts > 0) {
    product->kind = SPG_BY_COLUMNS;
    product->schedule.algorithm = SPARGEL_ALGORITHM_BALANCED;
  }
  return SPARGEL_OK;
}

spargel_status spg_in_place_plan(spg_arena *arena, const spargel_matrix *A,
                                 const spargel_spmv_options *options, spargel_type vector_type,
                                 bool may_wait, spg_in_place_product *product) {
  spargel_algorithm asked = options->algorithm;
  bool conjugate = spg_conjugates(options->op), along_rows = !spg_transposes(options->op);
  if (along_rows && spg_has_blocks(A) && (!asked || asked == SPARGEL_ALGORITHM_LANE_GROUP)) {
    *product = (spg_in_place_product){.kind = SPG_BY_BLOCKS,
                                      .schedule.algorithm = SPARGEL_ALGORITHM_LANE_GROUP,
                                      .blocks = blocks_of(A, conjugate)};
    return SPARGEL_OK;
  }
  if (along_rows && A->format == SPARGEL_SLICED_ELL &&
      (!asked || asked == SPARGEL_ALGORITHM_THREAD_PER_ROW)) {
    *product = (spg_in_place_product){.kind = SPG_BY_SLICES,
                                      .schedule.algorithm = SPARGEL_ALGORITHM_THREAD_PER_ROW,
                                      .slices = {A->rows, (int)A->block, A->base, conjugate,
                                                 A->offsets, A->column_indices, A->values}};
    return SPARGEL_OK;
  }
  *product =
      (spg_in_place_product){.kind = SPG_BY_ROWS, .schedule = {asked, .runs_once = !may_wait}};
  if (!asked || asked == SPARGEL_ALGORITHM_BALANCED)
    SPG_TRY(try_by_columns(arena, A, options->op, vector_type, product));
  if (product->kind == SPG_BY_COLUMNS)
    return SPARGEL_OK;
  spg_csr *rows = &product->rows;
  SPG_TRY(find_rows(arena, A, options->op, rows));
  if (may_wait && rows->longest_row < 0)
    SPG_TRY(spg_longest_row(arena->context, rows->offsets, &rows->longest_row));
  return arena->context->backend->spmv->schedule_csr(arena, rows, vector_type, &product->schedule);
}

spargel_status spg_in_place_apply(spargel_context *context, const spg_in_place_product *product,
                                  const spg_spmv_operands *operands) {
  if (product->kind == SPG_BY_BLOCKS)
    return context->backend->spmv->multiply_blocks(context, &product->blocks, operands);
  if (product->kind == SPG_BY_SLICES)
    return context->backend->spmv->multiply_slices(context, &product->slices, operands);
  if (product->kind == SPG_BY_COLUMNS)
    return context->backend->spmv->multiply_transposed(context, &product->rows,
                                                       &product->by_columns, operands);
  return context->backend->spmv->multiply_csr(context, &product->rows, &product->schedule,
                                              operands);
}

void spg_in_place_describe(const spg_in_place_product *product, char *text, size_t size) {
  static const char *const algorithms[] = {[SPARGEL_ALGORITHM_THREAD_PER_ROW] = "a thread per row",
                                           [SPARGEL_ALGORITHM_LANE_GROUP] = "a lane group per row",
                                           [SPARGEL_ALGORITHM_BALANCED] = "balanced by entries"};
  const char *how = product->kind == SPG_BY_BLOCKS    ? ", block by block"
                    : product->kind == SPG_BY_SLICES  ? ", slice by slice"
                    : product->kind == SPG_BY_COLUMNS ? ", column by column"
                    : spg_array_present(product->rows.positions)
                        ? ", through a pattern sorted by row"
                        : "";
  snprintf(text, size, "in place, %s%s", algorithms[product->schedule.algorithm], how);
}
