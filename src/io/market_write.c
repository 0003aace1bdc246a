/* Writes Matrix Market, by default with enough digits to give back every bit. */
#include <float.h>
#include <stdio.h>

#include "io/file.h"
#include "io/market.h"
#include "io/write.h"

enum { LONGEST_NUMBER = 32, LONGEST_INTEGER = DBL_MAX_10_EXP + 4 };
enum { LONGEST_LINE = 2 * LONGEST_NUMBER + LONGEST_INTEGER, TEXT_BYTES = 1 << 14 };

/* Writes the number and then `end`. printf would drop a NaN's payload; strtod reads this form. */
static int format_real(char *text, double value, int digits, char end) {
  int64_t payload = spg_image_of(fabs(value)) & ((INT64_C(1) << 51) - 1);
  if (isnan(value) && payload)
    return snprintf(text, LONGEST_NUMBER, "%snan(0x%" PRIx64 ")%c", signbit(value) ? "-" : "",
                    (uint64_t)payload, end);
  return snprintf(text, LONGEST_NUMBER, "%.*g%c", digits, value, end);
}

static int digits_of(const spg_contents *what) {
  spargel_type type = what->triplets.value_type;
  if (what->options.digits > 0)
    return (int)spg_min(what->options.digits, DBL_DECIMAL_DIG);
  return spg_is_double(type) || spg_is_integer(type) ? DBL_DECIMAL_DIG : FLT_DECIMAL_DIG;
}

static int format_value(char *text, const spg_contents *what, spg_complex value) {
  if (spg_is_whole_field(what->options.field)) /* adding zero drops the sign of -0 */
    return snprintf(text, LONGEST_INTEGER, "%.0f\n", value.re + 0.0);
  if (what->options.field == SPARGEL_FIELD_REAL)
    return format_real(text, value.re, digits_of(what), '\n');
  int length = format_real(text, value.re, digits_of(what), ' ');
  return length + format_real(text + length, value.im, digits_of(what), '\n');
}

static bool is_listed(const spg_contents *what, int64_t row, int64_t column) {
  spargel_file_symmetry symmetry = what->options.symmetry;
  bool has_diagonal = symmetry != SPARGEL_FILE_SKEW || !what->triplets.is_dense;
  return symmetry == SPARGEL_FILE_GENERAL || row > column || (row == column && has_diagonal);
}

/* Returns 0 for a value that the symmetry leaves out. */
static int format_line(char *text, const spg_contents *what, int64_t k) {
  const spg_triplets *all = &what->triplets;
  int64_t row = all->is_dense ? k % all->rows : spg_triplet_row(all, k);
  int64_t column = all->is_dense ? k / all->rows : spg_triplet_column(all, k);
  if (!is_listed(what, row, column))
    return 0;
  if (all->is_dense)
    return format_value(text, what, spg_element_at(what, row, column));
  bool has_value = what->options.field != SPARGEL_FIELD_PATTERN;
  int length = snprintf(text, LONGEST_LINE, "%" PRId64 " %" PRId64 "%c", row + 1, column + 1,
                        has_value ? ' ' : '\n');
  return length + (has_value ? format_value(text + length, what, spg_triplet_value(all, k)) : 0);
}

static int format_sizes(char *text, const spg_contents *what) {
  const spg_triplets *all = &what->triplets;
  if (all->is_dense)
    return snprintf(text, LONGEST_LINE, "%" PRId64 " %" PRId64 "\n", all->rows, all->cols);
  int64_t listed = 0;
  for (int64_t k = 0; k < all->count; k++)
    listed += is_listed(what, spg_triplet_row(all, k), spg_triplet_column(all, k));
  return snprintf(text, LONGEST_LINE, "%" PRId64 " %" PRId64 " %" PRId64 "\n", all->rows, all->cols,
                  listed);
}

static spargel_status write_comment(spargel_file *file, const char *comment) {
  for (spg_text text = {comment, comment + strlen(comment)}; text.first < text.end;) {
    spg_text line = spg_take_line(&text);
    SPG_TRY(spg_file_append(file, "%", 1, 0));
    SPG_TRY(spg_file_append(file, line.first, (size_t)(line.end - line.first), 0));
    SPG_TRY(spg_file_append(file, "\n", 1, 0));
  }
  return SPARGEL_OK;
}

spargel_status spg_write_market(spargel_file *file, const spg_contents *what) {
  const spargel_write_options *options = &what->options;
  char text[TEXT_BYTES];
  int length = snprintf(text, LONGEST_LINE, "%%%%MatrixMarket matrix %s %s %s\n",
                        what->triplets.is_dense ? "array" : "coordinate",
                        spg_field_name(options->field), spg_symmetry_name(options->symmetry));
  SPG_TRY(spg_file_append(file, text, (size_t)length, 0));
  SPG_TRY(write_comment(file, options->comment ? options->comment : ""));
  length = format_sizes(text, what);
  for (int64_t k = 0, count = what->triplets.count; k < count; k++) {
    if (length > TEXT_BYTES - LONGEST_LINE) {
      SPG_TRY(spg_file_append(file, text, (size_t)length, (double)k / (double)count));
      length = 0;
    }
    length += format_line(text + length, what, k);
  }
  return spg_file_append(file, text, (size_t)length, 1);
}
