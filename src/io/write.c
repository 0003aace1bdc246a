/* Writes Matrix Market, always as "general", with enough digits to give back every bit. */
#include <float.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/host.h"
#include "io/c_locale.h"
#include "io/output.h"
#include "io/triplets.h"
#include "matrix/dense.h"
#include "matrix/matrix.h"

enum { LONGEST_LINE = 160, LONGEST_NUMBER = 32 };

/* Writes the number and then `end`. printf would drop a NaN's payload; strtod reads this form. */
static int format_real(char *text, double value, int digits, char end) {
  int64_t payload = spg_image_of(fabs(value)) & ((INT64_C(1) << 51) - 1);
  if (isnan(value) && payload)
    return snprintf(text, LONGEST_NUMBER, "%snan(0x%" PRIx64 ")%c", signbit(value) ? "-" : "",
                    (uint64_t)payload, end);
  return snprintf(text, LONGEST_NUMBER, "%.*g%c", digits, value, end);
}

static int format_value(char *text, const spg_triplets *triplets, int64_t k) {
  spargel_type type = triplets->value_type;
  int digits = spg_is_double(type) || spg_is_integer(type) ? DBL_DECIMAL_DIG : FLT_DECIMAL_DIG;
  spg_complex value = spg_triplet_value(triplets, k);
  if (!spg_is_complex(type))
    return format_real(text, value.re, digits, '\n');
  int length = format_real(text, value.re, digits, ' ');
  return length + format_real(text + length, value.im, digits, '\n');
}

/* `order` is that of listed values. */
static spargel_status write_lines(spg_output *output, const spg_triplets *triplets,
                                  spargel_order order) {
  char line[LONGEST_LINE];
  int64_t rows = triplets->rows, cols = triplets->cols;
  int length =
      snprintf(line, sizeof line, "%%%%MatrixMarket matrix %s %s general\n%" PRId64 " %" PRId64,
               triplets->listed ? "array" : "coordinate",
               spg_is_complex(triplets->value_type)   ? "complex"
               : spg_is_integer(triplets->value_type) ? "integer"
                                                      : "real",
               rows, cols);
  if (!triplets->listed)
    length += snprintf(line + length, LONGEST_NUMBER, " %" PRId64, triplets->count);
  line[length++] = '\n';
  SPG_TRY(spg_output_write(output, line, (size_t)length));
  for (int64_t k = 0; k < triplets->count; k++) {
    length = triplets->listed
                 ? 0
                 : snprintf(line, sizeof line, "%" PRId64 " %" PRId64 " ",
                            spg_triplet_row(triplets, k) + 1, spg_triplet_column(triplets, k) + 1);
    length += format_value(line + length, triplets,
                           order == SPARGEL_ROW_MAJOR ? k % rows * cols + k / rows : k);
    SPG_TRY(spg_output_write(output, line, (size_t)length));
  }
  return SPARGEL_OK;
}

static spargel_status write_file(const char *path, const spg_triplets *triplets,
                                 spargel_order order) {
  spg_c_locale locale;
  spg_output output;
  SPG_TRY(spg_enter_c_locale(&locale));
  spargel_status status = spg_output_open(path, &output);
  if (status == SPARGEL_OK)
    status = write_lines(&output, triplets, order);
  status = spg_output_close(&output, status);
  spg_leave_c_locale(&locale);
  return status;
}

static spargel_status download_sorted(spargel_context *context, const spargel_matrix *matrix,
                                      spg_triplets *triplets) {
  spargel_convert_options options = {.size = sizeof options, .format = SPARGEL_COO};
  spargel_matrix *coo;
  SPG_TRY(spargel_convert(context, matrix, &options, &coo, NULL));
  *triplets = (spg_triplets){.rows = coo->rows,
                             .cols = coo->cols,
                             .count = coo->entries,
                             .value_type = coo->values.type,
                             .index_type = coo->index_type};
  spargel_status status = spg_triplets_reserve(triplets, coo->entries);
  if (status == SPARGEL_OK)
    status = spargel_matrix_download(context, coo, NULL, triplets->row_indices,
                                     triplets->column_indices, triplets->values);
  spargel_matrix_destroy(coo);
  return status;
}

spargel_status spargel_matrix_write(spargel_context *context, const spargel_matrix *matrix,
                                    const char *path) {
  SPG_TRY(spg_check_matrix(context, "matrix", matrix));
  SPG_NOT_NULL(path);
  spg_triplets triplets = {0};
  spargel_status status = download_sorted(context, matrix, &triplets);
  if (status == SPARGEL_OK)
    status = write_file(path, &triplets, SPARGEL_COLUMN_MAJOR);
  spg_triplets_free(&triplets);
  return status;
}

spargel_status spargel_dense_write(spargel_context *context, const spargel_dense *dense,
                                   const char *path) {
  SPG_TRY(spg_check_dense(context, "dense", dense));
  SPG_NOT_NULL(path);
  spg_triplets triplets = {.rows = dense->rows,
                           .cols = dense->cols,
                           .count = dense->rows * dense->cols,
                           .value_type = dense->values.type,
                           .listed = true};
  spargel_status status = spg_triplets_reserve(&triplets, triplets.count);
  if (status == SPARGEL_OK)
    status = spargel_dense_download(context, dense, triplets.values);
  if (status == SPARGEL_OK)
    status = write_file(path, &triplets, dense->order);
  spg_triplets_free(&triplets);
  return status;
}
