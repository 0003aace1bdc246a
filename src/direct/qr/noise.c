#include "direct/qr/noise.h"

#include <float.h>
#include <math.h>

/* A larger entry is taken for real however heavy its neighbours are: a column of ones beside times
 * in nanoseconds is far likelier than the rounding errors of numbers so large. */
static const double LARGEST_NOISE = 0x1p-12;

/* The values are finite, and fmax is a call. */
static double larger(double a, double b) {
  return a > b ? a : b;
}

static double size_of(const spg_host_matrix *B, int64_t source) {
  const double *value = B->values + source * B->parts;
  return larger(fabs(value[0]), fabs(value[B->parts - 1]));
}

/* Of a row of `lines`, without the elements that `skipped` marks. It stops once above `enough`. */
static double largest_in(const spg_host_matrix *B, const spg_pattern *lines, int32_t line,
                         const bool *skipped, double enough) {
  double largest = 0;
  for (int32_t k = lines->offsets[line]; k < lines->offsets[line + 1] && largest <= enough; k++)
    if (!skipped || !skipped[lines->columns[k]])
      largest = larger(largest, size_of(B, lines->sources[k]));
  return largest;
}

static bool is_below_a_row(const spg_host_matrix *B, int32_t j, const double *rows, double level) {
  double largest = largest_in(B, &B->by_column, j, NULL, INFINITY), heaviest = 0;
  for (int32_t k = B->by_column.offsets[j]; k < B->by_column.offsets[j + 1]; k++)
    heaviest = larger(heaviest, rows[B->by_column.columns[k]]);
  return largest <= level * heaviest;
}

/* A column that meets a penalty is below that row alone. */
static bool is_below_most_rows(const spg_host_matrix *B, int32_t j, const double *rows,
                               double level) {
  int64_t below = 0, others = 0;
  for (int32_t k = B->by_column.offsets[j]; k < B->by_column.offsets[j + 1]; k++) {
    double size = size_of(B, B->by_column.sources[k]), row = rows[B->by_column.columns[k]];
    if (size > 0 && row > 0)
      *(size <= 64 * level * row ? &below : &others) += 1;
  }
  return below > 2 * others;
}

/* Sets the largest entry of each row that has a faint column. */
static void measure_rows(const spg_host_matrix *B, const bool *is_faint, const bool *skipped,
                         double *rows) {
  for (int32_t i = 0; i < B->by_row.rows; i++)
    rows[i] = -1;
  for (int32_t j = 0; j < B->by_row.cols; j++)
    for (int32_t k = B->by_column.offsets[j]; is_faint[j] && k < B->by_column.offsets[j + 1]; k++) {
      int32_t i = B->by_column.columns[k];
      if (rows[i] < 0)
        rows[i] = largest_in(B, &B->by_row, i, skipped, INFINITY);
    }
}

/* Marks the columns that are at most `level` times the other entries of their rows. */
static spargel_status mark_faint(spg_pool *pool, const spg_host_matrix *B, double level,
                                 bool **marks) {
  bool *is_faint, any = false;
  double *rows;
  SPG_NEW(pool, is_faint, B->by_row.cols);
  *marks = is_faint;
#pragma omp parallel for reduction(| : any) num_threads(spg_team_size(B->threads))
  for (int32_t j = 0; j < B->by_row.cols; j++) {
    double largest = largest_in(B, &B->by_column, j, NULL, LARGEST_NOISE);
    any |= is_faint[j] = largest > 0 && largest <= LARGEST_NOISE;
  }
  if (!any)
    return SPARGEL_OK;
  SPG_NEW(pool, rows, B->by_row.rows);
  for (int pass = 0; pass < 2; pass++) {
    measure_rows(B, is_faint, pass ? is_faint : NULL, rows);
    for (int32_t j = 0; j < B->by_row.cols; j++)
      is_faint[j] = is_faint[j] && (pass ? is_below_most_rows : is_below_a_row)(B, j, rows, level);
  }
  return SPARGEL_OK;
}

static bool has_few_bits(const spg_host_matrix *B, int32_t j, int bits) {
  for (int32_t k = B->by_column.offsets[j]; k < B->by_column.offsets[j + 1]; k++)
    for (int64_t part = 0; part < B->parts; part++) {
      int exponent;
      double value = B->values[(int64_t)B->by_column.sources[k] * B->parts + part];
      double digits = ldexp(frexp(value, &exponent), bits);
      if (digits != trunc(digits))
        return false;
    }
  return true;
}

/* Few bits mean nothing in a matrix that has no others, such as one of integers or 16-bit values.
 */
static bool has_been_rounded(const spg_host_matrix *B, int bits) {
  for (int32_t j = 0; j < B->by_row.cols; j++)
    if (!has_few_bits(B, j, bits))
      return true;
  return false;
}

static double norm_of(const spg_host_matrix *B, int32_t j) {
  double norm = 0;
  for (int32_t k = B->by_column.offsets[j]; k < B->by_column.offsets[j + 1]; k++)
    for (int64_t part = 0; part < B->parts; part++)
      norm = hypot(norm, B->values[(int64_t)B->by_column.sources[k] * B->parts + part]);
  return norm;
}

/* An error of 2^bits units in the last place has that many bits, and is that much larger. But a
 * column that the SVD's customary threshold would keep is taken as real. Gives NULL for none. */
static spargel_status mark_cancelled(spg_pool *pool, const spg_host_matrix *B, bool in_double,
                                     bool **marks) {
  int bits = in_double ? 20 : 8;
  bool *is_cancelled, any = false;
  *marks = NULL;
  SPG_TRY(mark_faint(pool, B, in_double ? 0x1p-36 : 0x1p-15, &is_cancelled));
  for (int32_t j = 0; j < B->by_row.cols; j++)
    any |= is_cancelled[j] = is_cancelled[j] && has_few_bits(B, j, bits);
  if (!any || !has_been_rounded(B, in_double ? 24 : 11))
    return SPARGEL_OK;
  double threshold = (in_double ? DBL_EPSILON : FLT_EPSILON) *
                     (double)spg_max(B->by_row.rows, B->by_row.cols) * spg_measure_lines(B).longest;
  for (int32_t j = 0; j < B->by_row.cols; j++)
    is_cancelled[j] = is_cancelled[j] && norm_of(B, j) <= threshold;
  *marks = is_cancelled;
  return SPARGEL_OK;
}

static bool is_constant(const spg_host_matrix *B, int32_t j) {
  if (spg_row_length(&B->by_column, j) < B->by_row.rows)
    return false;
  const int32_t *sources = B->by_column.sources + B->by_column.offsets[j];
  for (int32_t i = 1; i < B->by_row.rows; i++)
    for (int64_t part = 0; part < B->parts; part++)
      if (B->values[(int64_t)sources[i] * B->parts + part] !=
          B->values[(int64_t)sources[0] * B->parts + part])
        return false;
  return true;
}

static void clear_column(const spg_host_matrix *B, int32_t j, double *values) {
  for (int32_t k = B->by_column.offsets[j]; k < B->by_column.offsets[j + 1]; k++)
    for (int64_t part = 0; part < B->parts; part++)
      values[(int64_t)B->by_column.sources[k] * B->parts + part] = 0;
}

static spargel_status clear_cancelled(const spg_host_matrix *B, spargel_type type,
                                      bool only_constants, double *values, bool *has_others) {
  spg_pool scratch = {0};
  bool *is_cancelled;
  spargel_status status = mark_cancelled(&scratch, B, spg_is_double(type), &is_cancelled);
  *has_others = false;
  for (int32_t j = 0; is_cancelled && j < B->by_row.cols; j++) {
    if (is_cancelled[j] && only_constants && !is_constant(B, j))
      *has_others = true;
    else if (is_cancelled[j])
      clear_column(B, j, values);
  }
  spg_pool_free(&scratch);
  return status;
}

spargel_status spg_clear_cancelled_columns(const spg_host_matrix *B, spargel_type type,
                                           double *values) {
  return clear_cancelled(B, type, false, values, &(bool){false});
}

spargel_status spg_clear_cancelled_constants(const spg_host_matrix *B, spargel_type type,
                                             double *values, bool *has_others) {
  return clear_cancelled(B, type, true, values, has_others);
}

/* Where the other columns already come in all sizes, one more size is no sign of noise. */
static bool has_mixed_units(const spg_host_matrix *B, const bool *is_faint, int bits) {
  double least = INFINITY, most = 0;
  for (int32_t j = 0; j < B->by_row.cols; j++) {
    double size = is_faint[j] ? 0 : largest_in(B, &B->by_column, j, NULL, INFINITY);
    least = size > 0 ? fmin(least, size) : least;
    most = fmax(most, size);
  }
  return most > ldexp(least, bits);
}

spargel_status spg_find_faint_columns(const spg_host_matrix *B, spargel_type type,
                                      spg_faint_columns *faint) {
  bool *is_faint;
  int32_t count = 0;
  SPG_TRY(mark_faint(&faint->pool, B, spg_is_double(type) ? 16 * DBL_EPSILON : 4 * FLT_EPSILON,
                     &is_faint));
  for (int32_t j = 0; j < B->by_row.cols; j++)
    count += is_faint[j];
  if (count == 0 || has_mixed_units(B, is_faint, spg_is_double(type) ? 32 : 18))
    return SPARGEL_OK;
  SPG_NEW(&faint->pool, faint->columns, count);
  SPG_NEW(&faint->pool, faint->norms, count);
  for (int32_t j = 0; j < B->by_row.cols; j++)
    if (is_faint[j]) {
      faint->columns[faint->count] = j;
      faint->norms[faint->count++] = norm_of(B, j);
    }
  return SPARGEL_OK;
}

/* Student's test, by a bound on its tail: noise passes less than once in a million. b is known only
 * to its own rounding errors. More columns widen the bound as they do a chi-squared tail. */
bool spg_is_significant(int64_t columns, double share, double residual, int64_t spare_equations,
                        spargel_type type) {
  double epsilon = spg_is_double(type) ? DBL_EPSILON : FLT_EPSILON;
  if (share <= 4 * epsilon) /* the solve's own errors, which do not average out over the rows */
    return false;
  double ratio = share / fmax(residual, epsilon);
  double rarity = log(1e6), more = (double)(columns - 1);
  return log1p(ratio * ratio) * (double)spare_equations / 2 >
         rarity + more / 2 + sqrt(more * rarity);
}
