/* Making, describing and destroying sparse matrices. */
#include "matrix/matrix.h"

#include <stdlib.h>

#include "core/host.h"
#include "core/sized.h"

spargel_status spg_matrix_new(spargel_context *context, spargel_matrix **matrix) {
  spargel_matrix *fresh = spg_host_alloc(1, sizeof *fresh);
  if (!fresh)
    return SPARGEL_OUT_OF_MEMORY;
  fresh->context = fresh->arena.context = spg_context_retain(context);
  fresh->references = 1;
  fresh->longest_row = -1;
  *matrix = fresh;
  return SPARGEL_OK;
}

spargel_matrix *spg_matrix_retain(const spargel_matrix *matrix) {
  spargel_matrix *shared = (spargel_matrix *)matrix;
  spg_retain(&shared->references);
  return shared;
}

void spargel_matrix_destroy(spargel_matrix *matrix) {
  if (!matrix || !spg_release(&matrix->references))
    return;
  spg_arena_free(&matrix->arena);
  spargel_context_destroy(matrix->context);
  free(matrix);
}

spargel_status spg_check_matrix(const spargel_context *context, const char *name,
                                const spargel_matrix *matrix) {
  SPG_REQUIRE(matrix, "%s is NULL", name);
  return spg_check_device(context, name, matrix->context);
}

spargel_status spg_choose_format(const char *name, spargel_format *format) {
  if (*format == SPARGEL_FORMAT_DEFAULT)
    *format = SPARGEL_CSR;
  SPG_REQUIRE(*format == SPARGEL_CSR || *format == SPARGEL_COO, "%s is %d, which names no format",
              name, (int)*format);
  return SPARGEL_OK;
}

spargel_status spg_check_op(const char *name, spargel_op op) {
  SPG_REQUIRE((unsigned)op <= SPARGEL_OP_CONJUGATE_TRANSPOSE, "%s is %d, which names no operation",
              name, (int)op);
  return SPARGEL_OK;
}

int64_t spg_largest_index(const spargel_matrix *matrix) {
  int64_t largest_offset = matrix->format == SPARGEL_COO ? 0 : matrix->entries + matrix->base;
  return spg_max(largest_offset, spg_max(matrix->rows, matrix->cols));
}

static spargel_status read_desc(spargel_matrix_desc *desc, spargel_matrix *matrix) {
  SPG_TRY(spg_choose_format("desc->format", &desc->format));
  SPG_TRY(spg_choose_value_type("desc->value_type", SPARGEL_F64, &desc->value_type));
  SPG_TRY(spg_choose_index_type("desc->index_type", SPARGEL_I32, &desc->index_type));
  SPG_REQUIRE(desc->index_base == 0 || desc->index_base == 1,
              "desc->index_base is %d, but must be 0 or 1", desc->index_base);
  SPG_TRY(spg_check_size("desc->rows", desc->rows));
  SPG_TRY(spg_check_size("desc->cols", desc->cols));
  SPG_TRY(spg_check_size("desc->entries", desc->entries));
  SPG_REQUIRE(!(desc->flags & ~(uint64_t)(SPARGEL_UNCHECKED | SPARGEL_SORTED)),
              "desc->flags has an unknown flag");
  matrix->format = desc->format;
  matrix->index_type = desc->index_type;
  matrix->base = desc->index_base;
  matrix->rows = desc->rows;
  matrix->cols = desc->cols;
  matrix->entries = desc->entries;
  matrix->sorted = desc->flags & SPARGEL_SORTED;
  if (matrix->index_type == SPARGEL_I32 && spg_largest_index(matrix) > INT32_MAX)
    return SPG_FAIL(SPARGEL_OVERFLOW, "desc->index_type is i32, which cannot hold %" PRId64,
                    spg_largest_index(matrix));
  return SPARGEL_OK;
}

static spargel_status attach(spargel_matrix *matrix, bool wrap, const char *name,
                             const void *address, spargel_type type, int64_t count,
                             spg_array *array) {
  if (wrap)
    return spg_array_wrap(matrix->context, name, address, type, count, array);
  SPG_REQUIRE(address || count == 0, "%s is NULL, but must hold %" PRId64 " elements", name, count);
  SPG_TRY(spg_arena_alloc(&matrix->arena, type, count, array));
  return spg_upload(matrix->context, *array, address);
}

static spargel_status attach_arrays(spargel_matrix *matrix, const spargel_matrix_desc *desc,
                                    bool wrap) {
  spargel_type index = desc->index_type;
  if (desc->format == SPARGEL_COO)
    SPG_TRY(attach(matrix, wrap, "desc->row_indices", desc->row_indices, index, desc->entries,
                   &matrix->row_indices));
  else if (desc->offsets || desc->entries > 0)
    SPG_TRY(attach(matrix, wrap, "desc->offsets", desc->offsets, index, desc->rows + 1,
                   &matrix->offsets));
  else
    SPG_TRY(spg_tabulate(&matrix->arena, ex_const(desc->index_base), index, desc->rows + 1,
                         &matrix->offsets));
  SPG_TRY(attach(matrix, wrap, "desc->column_indices", desc->column_indices, index, desc->entries,
                 &matrix->column_indices));
  return attach(matrix, wrap, "desc->values", desc->values, desc->value_type, desc->entries,
                &matrix->values);
}

static spargel_status fill_matrix(spargel_matrix *matrix, const spargel_matrix_desc *desc,
                                  bool wrap) {
  spargel_matrix_desc ours;
  SPG_TRY(spg_sized_read("desc", desc, &ours, sizeof ours));
  SPG_TRY(read_desc(&ours, matrix));
  SPG_TRY(attach_arrays(matrix, &ours, wrap));
  return ours.flags & SPARGEL_UNCHECKED ? SPARGEL_OK : spg_matrix_validate(matrix);
}

static spargel_status make_matrix(spargel_context *context, const spargel_matrix_desc *desc,
                                  bool wrap, spargel_matrix **matrix) {
  SPG_NOT_NULL(context);
  SPG_NOT_NULL(desc);
  SPG_NOT_NULL(matrix);
  spargel_matrix *fresh;
  SPG_TRY(spg_matrix_new(context, &fresh));
  spargel_status status = fill_matrix(fresh, desc, wrap);
  if (status == SPARGEL_OK)
    *matrix = fresh;
  else
    spargel_matrix_destroy(fresh);
  return status;
}

spargel_status spargel_matrix_create(spargel_context *context, const spargel_matrix_desc *desc,
                                     spargel_matrix **matrix) {
  return make_matrix(context, desc, false, matrix);
}

spargel_status spargel_matrix_wrap(spargel_context *context, const spargel_matrix_desc *desc,
                                   spargel_matrix **matrix) {
  return make_matrix(context, desc, true, matrix);
}

spargel_status spargel_matrix_describe(const spargel_matrix *matrix, spargel_matrix_desc *desc) {
  SPG_NOT_NULL(matrix);
  const spargel_context *context = matrix->context;
  spargel_matrix_desc ours = {.format = matrix->format,
                              .value_type = matrix->values.type,
                              .index_type = matrix->index_type,
                              .index_base = matrix->base,
                              .rows = matrix->rows,
                              .cols = matrix->cols,
                              .entries = matrix->entries,
                              .offsets = spg_array_address(context, matrix->offsets),
                              .row_indices = spg_array_address(context, matrix->row_indices),
                              .column_indices = spg_array_address(context, matrix->column_indices),
                              .values = spg_array_address(context, matrix->values),
                              .flags = matrix->sorted ? SPARGEL_SORTED : 0};
  return spg_sized_write("desc", desc, &ours, sizeof ours);
}

spargel_status spargel_matrix_upload_values(spargel_context *context, spargel_matrix *matrix,
                                            const void *values) {
  SPG_TRY(spg_check_matrix(context, "matrix", matrix));
  SPG_REQUIRE(values || matrix->values.count == 0, "values is NULL");
  return spg_upload(context, matrix->values, values);
}

spargel_status spargel_matrix_download(spargel_context *context, const spargel_matrix *matrix,
                                       void *offsets, void *row_indices, void *column_indices,
                                       void *values) {
  SPG_TRY(spg_check_matrix(context, "matrix", matrix));
  SPG_REQUIRE(!offsets || spg_array_present(matrix->offsets),
              "offsets must be NULL: the matrix's format has none");
  SPG_REQUIRE(!row_indices || spg_array_present(matrix->row_indices),
              "row_indices must be NULL: the matrix's format has none");
  const spg_array sources[] = {matrix->offsets, matrix->row_indices, matrix->column_indices,
                               matrix->values};
  void *const targets[] = {offsets, row_indices, column_indices, values};
  for (size_t i = 0; i < sizeof targets / sizeof *targets; i++)
    if (targets[i])
      SPG_TRY(spg_download(context, sources[i], targets[i]));
  return SPARGEL_OK;
}
