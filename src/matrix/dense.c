#include "matrix/dense.h"

#include <stdlib.h>

#include "backend/primitives.h"
#include "core/host.h"
#include "core/sized.h"

/* A "line" is a column of a column-major object, or a row of a row-major one. */
static int64_t line_length(const spargel_dense *dense) {
  return dense->order == SPARGEL_COLUMN_MAJOR ? dense->rows : dense->cols;
}

static int64_t line_count(const spargel_dense *dense) {
  return dense->order == SPARGEL_COLUMN_MAJOR ? dense->cols : dense->rows;
}

static int64_t element_count(const spargel_dense *dense) {
  return dense->batch * dense->rows * dense->cols;
}

/* Returns the elements from the first of one matrix to its last, gaps included. */
static int64_t span_of(const spargel_dense *dense) {
  return (line_count(dense) - 1) * dense->leading + line_length(dense);
}

static bool is_packed(const spargel_dense *dense) {
  return dense->values.count == element_count(dense);
}

/* Returns an expression for the position of element i, where i counts the elements without gaps. */
static spg_expr position_in(const spargel_dense *dense) {
  int64_t length = line_length(dense), lines = line_count(dense);
  spg_expr position =
      ex_add(ex_times(ex_div(ex_index(), length), dense->leading), ex_mod(ex_index(), length));
  if (dense->batch == 1)
    return position;
  return ex_add(position, ex_times(ex_div(ex_index(), length * lines),
                                   dense->batch_stride - lines * dense->leading));
}

/* Reads the batch's size and stride, and extends the values to cover all of its matrices. */
static spargel_status read_batch(const spargel_dense_desc *desc, spargel_dense *dense) {
  SPG_TRY(spg_check_size("desc->batch", desc->batch));
  dense->batch = spg_max(desc->batch, 1);
  dense->batch_stride = dense->leading * line_count(dense);
  if (dense->batch == 1)
    return SPARGEL_OK;
  if (desc->batch_stride)
    dense->batch_stride = desc->batch_stride;
  SPG_TRY(spg_check_stride("desc->batch_stride", dense->batch_stride, dense->values.count,
                           dense->batch));
  dense->values = spg_array_span(dense->values, dense->batch, dense->batch_stride);
  return SPARGEL_OK;
}

/* Fills in everything about `dense` but its memory. */
static spargel_status read_shape(const spargel_dense_desc *desc, spargel_dense *dense) {
  spargel_type type = desc->type;
  SPG_TRY(spg_choose_value_type("desc->type", SPARGEL_F64, &type));
  SPG_REQUIRE(desc->order == SPARGEL_COLUMN_MAJOR || desc->order == SPARGEL_ROW_MAJOR,
              "desc->order is %d, which names no order", (int)desc->order);
  SPG_TRY(spg_check_size("desc->rows", desc->rows));
  SPG_TRY(spg_check_size("desc->cols", desc->cols));
  *dense = (spargel_dense){.order = desc->order, .rows = desc->rows, .cols = desc->cols};
  int64_t length = line_length(dense), lines = line_count(dense);
  dense->leading = desc->leading ? desc->leading : length;
  SPG_REQUIRE(dense->leading >= length,
              "desc->leading is %" PRId64 ", but must be at least %" PRId64, dense->leading,
              length);
  if (lines > 0 && dense->leading > SPG_MAX_SIZE / lines)
    return SPG_FAIL(SPARGEL_OUT_OF_MEMORY,
                    "out of memory: a dense %" PRId64 " x %" PRId64 " matrix is too large",
                    dense->rows, dense->cols);
  dense->values.type = type;
  dense->values.count = length && lines ? span_of(dense) : 0;
  return read_batch(desc, dense);
}

static spargel_status attach_values(spargel_dense *dense, const void *values, bool wrap) {
  spg_array *array = &dense->values;
  if (wrap)
    return spg_arena_wrap(&dense->arena, "desc->values", values, array->type, array->count, array);
  SPG_TRY(spg_arena_alloc(&dense->arena, array->type, array->count, array));
  if (values)
    return spg_upload(dense->context, *array, values);
  SPG_TRY(spg_zero(dense->context, *array));
  return spargel_synchronize(dense->context);
}

static spargel_status make_dense(spargel_context *context, const spargel_dense_desc *desc,
                                 bool wrap, spargel_dense **dense) {
  SPG_NOT_NULL(context);
  SPG_NOT_NULL(desc);
  SPG_NOT_NULL(dense);
  spargel_dense_desc ours;
  spargel_dense shape;
  SPG_TRY(spg_sized_read("desc", desc, &ours, sizeof ours));
  SPG_TRY(read_shape(&ours, &shape));
  SPG_TRY(spg_check_value_support(context, "the type", shape.values.type));
  spargel_dense *fresh = spg_host_alloc(1, sizeof *fresh);
  if (!fresh)
    return SPARGEL_OUT_OF_MEMORY;
  *fresh = shape;
  fresh->references = 1;
  fresh->context = fresh->arena.context = spg_context_retain(context);
  spargel_status status = attach_values(fresh, ours.values, wrap);
  if (status == SPARGEL_OK)
    *dense = fresh;
  else
    spargel_dense_destroy(fresh);
  return status;
}

spargel_status spargel_dense_create(spargel_context *context, const spargel_dense_desc *desc,
                                    spargel_dense **dense) {
  return make_dense(context, desc, false, dense);
}

spargel_status spargel_dense_wrap(spargel_context *context, const spargel_dense_desc *desc,
                                  spargel_dense **dense) {
  return make_dense(context, desc, true, dense);
}

spargel_status spargel_vector_create(spargel_context *context, spargel_type type, int64_t length,
                                     const void *values, spargel_dense **vector) {
  SPG_NOT_NULL(vector);
  SPG_TRY(spg_choose_value_type("type", SPARGEL_F64, &type));
  SPG_TRY(spg_check_size("length", length));
  spargel_dense_desc desc = {
      .size = sizeof desc, .type = type, .rows = length, .cols = 1, .values = (void *)values};
  return spargel_dense_create(context, &desc, vector);
}

/* Checks that `count` of the `extent` rows or columns follow from number `first`. */
static spargel_status check_within(const char *first_name, int64_t first, const char *count_name,
                                   int64_t count, int64_t extent) {
  SPG_TRY(spg_check_size(count_name, count));
  if (first < 0 || first > extent - count)
    return SPG_FAIL(SPARGEL_INDEX_OUT_OF_RANGE,
                    "%s is %" PRId64 " and %s is %" PRId64 ", but dense has only %" PRId64,
                    first_name, first, count_name, count, extent);
  return SPARGEL_OK;
}

spargel_status spargel_dense_view(spargel_dense *dense, int64_t first_row, int64_t first_col,
                                  int64_t rows, int64_t cols, spargel_dense **view) {
  SPG_NOT_NULL(dense);
  SPG_NOT_NULL(view);
  SPG_TRY(check_within("first_row", first_row, "rows", rows, dense->rows));
  SPG_TRY(check_within("first_col", first_col, "cols", cols, dense->cols));
  spargel_dense *fresh = spg_host_alloc(1, sizeof *fresh);
  if (!fresh)
    return SPARGEL_OUT_OF_MEMORY;
  *fresh = (spargel_dense){.order = dense->order,
                           .rows = rows,
                           .cols = cols,
                           .leading = dense->leading,
                           .batch = dense->batch,
                           .batch_stride = dense->batch_stride,
                           .values.type = dense->values.type,
                           .original = dense->original ? dense->original : dense,
                           .references = 1};
  int64_t first = dense->order == SPARGEL_COLUMN_MAJOR ? first_col * dense->leading + first_row
                                                       : first_row * dense->leading + first_col;
  if (rows > 0 && cols > 0)
    fresh->values = spg_array_span(spg_array_slice(dense->values, first, span_of(fresh)),
                                   dense->batch, dense->batch_stride);
  fresh->context = fresh->arena.context = spg_context_retain(dense->context);
  spg_retain(&fresh->original->references);
  *view = fresh;
  return SPARGEL_OK;
}

static void release(spargel_dense *dense) {
  if (!dense || !spg_release(&dense->references))
    return;
  spg_arena_free(&dense->arena);
  spargel_context_destroy(dense->context);
  free(dense);
}

void spargel_dense_destroy(spargel_dense *dense) {
  spargel_dense *original = dense ? dense->original : NULL;
  release(dense);
  release(original);
}

spargel_status spargel_dense_describe(const spargel_dense *dense, spargel_dense_desc *desc) {
  SPG_NOT_NULL(dense);
  spargel_dense_desc ours = {.type = dense->values.type,
                             .order = dense->order,
                             .rows = dense->rows,
                             .cols = dense->cols,
                             .leading = dense->leading,
                             .values = spg_array_address(dense->context, dense->values),
                             .batch = dense->batch,
                             .batch_stride = dense->batch_stride};
  return spg_sized_write("desc", desc, &ours, sizeof ours);
}

spargel_status spg_dense_assign(spargel_context *context, spg_array packed, spargel_dense *dense) {
  if (is_packed(dense))
    return spg_copy(context, packed, dense->values);
  return spg_scatter(context, packed, position_in(dense), packed.count, dense->values);
}

static spargel_status upload_with_gaps(spg_arena *scratch, spargel_dense *dense,
                                       const void *values) {
  spg_array packed;
  SPG_TRY(spg_arena_alloc(scratch, dense->values.type, element_count(dense), &packed));
  SPG_TRY(spg_upload(scratch->context, packed, values));
  SPG_TRY(spg_dense_assign(scratch->context, packed, dense));
  return spargel_synchronize(scratch->context);
}

static spargel_status download_with_gaps(spg_arena *scratch, const spargel_dense *dense,
                                         void *values) {
  spg_array packed;
  spg_value_map map = {0};
  SPG_TRY(spg_arena_alloc(scratch, dense->values.type, element_count(dense), &packed));
  SPG_TRY(spg_tabulate(scratch, position_in(dense), spg_index_type_for(dense->values.count),
                       packed.count, &map.positions));
  SPG_TRY(spg_gather(scratch->context, dense->values, map, packed));
  return spg_download(scratch->context, packed, values);
}

spargel_status spargel_dense_upload(spargel_context *context, spargel_dense *dense,
                                    const void *values) {
  SPG_TRY(spg_check_dense_batch(context, "dense", dense));
  SPG_REQUIRE(values || dense->values.count == 0, "values is NULL");
  if (is_packed(dense))
    return spg_upload(context, dense->values, values);
  spg_arena scratch = {.context = context};
  spargel_status status = upload_with_gaps(&scratch, dense, values);
  spg_arena_free(&scratch);
  return status;
}

spargel_status spargel_dense_download(spargel_context *context, const spargel_dense *dense,
                                      void *values) {
  SPG_TRY(spg_check_dense_batch(context, "dense", dense));
  SPG_REQUIRE(values || dense->values.count == 0, "values is NULL");
  if (is_packed(dense))
    return spg_download(context, dense->values, values);
  spg_arena scratch = {.context = context};
  spargel_status status = download_with_gaps(&scratch, dense, values);
  spg_arena_free(&scratch);
  return status;
}

spargel_status spg_check_dense_batch(const spargel_context *context, const char *name,
                                     const spargel_dense *dense) {
  SPG_REQUIRE(dense, "%s is NULL", name);
  return spg_check_device(context, name, dense->context);
}

spargel_status spg_check_dense(const spargel_context *context, const char *name,
                               const spargel_dense *dense) {
  SPG_TRY(spg_check_dense_batch(context, name, dense));
  SPG_REQUIRE(dense->batch == 1, "%s is a batch of %" PRId64 ", but this call takes only one", name,
              dense->batch);
  return SPARGEL_OK;
}

spargel_status spg_check_broadcast(const spargel_context *context, const char *name,
                                   const spargel_dense *dense, int64_t rows, int64_t cols) {
  SPG_TRY(spg_check_dense(context, name, dense));
  SPG_REQUIRE((dense->rows == rows || dense->rows == 1) &&
                  (dense->cols == cols || dense->cols == 1),
              "%s is %" PRId64 " x %" PRId64 ", but each size must be 1 or that of A, %" PRId64
              " x %" PRId64,
              name, dense->rows, dense->cols, rows, cols);
  return SPARGEL_OK;
}

static spargel_status check_typed(const spargel_context *context, const char *name,
                                  const spargel_dense *dense, spargel_type type) {
  SPG_TRY(spg_check_dense(context, name, dense));
  if (dense->values.type != type)
    return SPG_FAIL(SPARGEL_TYPE_MISMATCH, "%s has type %s, but must have type %s", name,
                    spargel_type_name(dense->values.type), spargel_type_name(type));
  return SPARGEL_OK;
}

/* A single row of the right length counts as a column. */
static spargel_status columns_of(const spargel_context *context, const char *name,
                                 const spargel_dense *dense, spargel_type type, int64_t length,
                                 spg_columns *columns, int64_t *count) {
  SPG_TRY(check_typed(context, name, dense, type));
  bool is_row = dense->rows != length;
  SPG_REQUIRE(!is_row || (dense->rows == 1 && dense->cols == length),
              "%s is %" PRId64 " x %" PRId64 ", but must have %" PRId64 " rows", name, dense->rows,
              dense->cols, length);
  bool adjacent = (dense->order == SPARGEL_COLUMN_MAJOR) != is_row;
  *count = is_row ? 1 : dense->cols;
  *columns = (spg_columns){dense->values, adjacent || length <= 1 ? 1 : dense->leading,
                           *count <= 1 ? 0
                           : adjacent  ? dense->leading
                                       : 1};
  return SPARGEL_OK;
}

spargel_status spg_read_system(const spargel_context *context, const spargel_dense *b,
                               const spargel_dense *x, spargel_type type, int64_t rows,
                               int64_t cols, spg_system_columns *system) {
  int64_t count;
  SPG_TRY(columns_of(context, "b", b, type, rows, &system->b, &system->count));
  SPG_TRY(columns_of(context, "x", x, type, cols, &system->x, &count));
  SPG_REQUIRE(count == system->count, "x has %" PRId64 " columns, but b has %" PRId64, count,
              system->count);
  return spg_check_same_or_apart(context, system, rows == cols);
}

spargel_status spg_check_same_or_apart(const spargel_context *context,
                                       const spg_system_columns *system, bool square) {
  const spg_columns *b = &system->b, *x = &system->x;
  bool same = spg_array_address(context, b->values) == spg_array_address(context, x->values) &&
              square && b->row_stride == x->row_stride && b->column_stride == x->column_stride;
  SPG_REQUIRE(same || !spg_arrays_overlap(context, b->values, x->values),
              "x and b overlap, but are not the same elements");
  return SPARGEL_OK;
}

spargel_status spg_vector_of(const spargel_context *context, const char *name,
                             const spargel_dense *dense, spargel_type type, int64_t length,
                             spg_array *vector) {
  SPG_TRY(check_typed(context, name, dense, type));
  SPG_REQUIRE((dense->rows == 1 || dense->cols == 1) && dense->rows * dense->cols == length,
              "%s is %" PRId64 " x %" PRId64 ", but must be a vector of length %" PRId64, name,
              dense->rows, dense->cols, length);
  if (!is_packed(dense))
    return SPG_FAIL(SPARGEL_UNSUPPORTED,
                    "%s has its elements %" PRId64 " apart; a vector's must be adjacent", name,
                    dense->leading);
  *vector = dense->values;
  return SPARGEL_OK;
}

spargel_status spg_source_vector(const spargel_context *context, const char *name,
                                 const spargel_dense *dense, spargel_type target, int64_t length,
                                 spg_array *vector) {
  SPG_TRY(spg_check_dense(context, name, dense));
  SPG_TRY(spg_check_target(name, dense->values.type, target));
  return spg_vector_of(context, name, dense, dense->values.type, length, vector);
}

spargel_status spg_target_vector(const spargel_context *context, const char *name,
                                 const spargel_dense *dense, spargel_type source, int64_t length,
                                 spg_array *vector) {
  SPG_TRY(spg_check_dense(context, name, dense));
  SPG_TRY(spg_vector_of(context, name, dense, dense->values.type, length, vector));
  return spg_check_conversion(name, source, vector->type);
}

spargel_status spg_read_scalar(const spargel_context *context, const char *name,
                               spargel_scalar scalar, spargel_type target,
                               spg_coefficient *coefficient) {
  *coefficient = (spg_coefficient){0};
  if (scalar.stored)
    return spg_source_vector(context, name, scalar.stored, target, 1, &coefficient->stored);
  coefficient->value = (spg_complex){scalar.re, scalar.im};
  return spg_check_target(name, scalar.im == 0 ? SPARGEL_F64 : SPARGEL_CF64, target);
}
