#include "direct/scaling.h"

#include <math.h>

enum { NO_EXPONENT = -100000 }; /* that of zero */

static int exponent_of(double value) {
  return value == 0 ? NO_EXPONENT : ilogb(value) + 1;
}

/* A line's norm is size * 2^exponent, so that no step overflows or underflows. */
typedef struct {
  double size;
  int exponent;
} wide_norm;

static inline double plain_square(const spg_host_matrix *B, const spg_pattern *lines,
                                  int32_t line) {
  double sum = 0;
  if (B->parts == 1)
    for (int32_t k = lines->offsets[line]; k < lines->offsets[line + 1]; k++)
      sum += pow(B->values[lines->sources[k]], 2);
  else
    for (int32_t k = lines->offsets[line]; k < lines->offsets[line + 1]; k++)
      for (int part = 0; part < 2; part++)
        sum += pow(B->values[(int64_t)lines->sources[k] * 2 + part], 2);
  return sum;
}

static wide_norm scaled_norm(const spg_host_matrix *B, const spg_pattern *lines, int32_t line,
                             const int32_t *across) {
  int largest = NO_EXPONENT;
  double sum = 0;
  for (int32_t k = lines->offsets[line]; k < lines->offsets[line + 1]; k++) {
    const double *value = B->values + (int64_t)lines->sources[k] * B->parts;
    int shift = across ? across[lines->columns[k]] : 0;
    for (int part = 0; part < B->parts; part++) {
      if (value[part] == 0)
        continue;
      int exponent;
      double fraction = frexp(value[part], &exponent);
      int excess = exponent - shift - largest;
      double square = fraction * fraction;
      sum = excess > 0   ? ldexp(sum, -2 * excess) + square
            : excess < 0 ? sum + ldexp(square, 2 * excess)
                         : sum + square;
      largest += excess > 0 ? excess : 0;
    }
  }
  return (wide_norm){sqrt(sum), largest};
}

/* Of a row of `lines`, with its element j divided by 2^across[j] if that is not NULL. */
static inline wide_norm norm_of(const spg_host_matrix *B, const spg_pattern *lines, int32_t line,
                                const int32_t *across) {
  double plain = across ? 0 : plain_square(B, lines, line);
  return plain > 0x1p-900 && isfinite(plain) ? (wide_norm){sqrt(plain), 0}
                                             : scaled_norm(B, lines, line, across);
}

static int norm_exponent(const spg_host_matrix *B, const spg_pattern *lines, int32_t line,
                         const int32_t *across) {
  wide_norm norm = norm_of(B, lines, line, across);
  return norm.size == 0 ? NO_EXPONENT : norm.exponent + exponent_of(norm.size);
}

/* Gives the largest exponent. A line of zeros gets that one. */
static int scale_lines(const spg_host_matrix *B, const spg_pattern *lines, const int32_t *across,
                       int32_t *exponents) {
  int largest = NO_EXPONENT;
#pragma omp parallel for reduction(max : largest) num_threads(spg_team_size(B->threads))
  for (int32_t line = 0; line < lines->rows; line++) {
    exponents[line] = norm_exponent(B, lines, line, across);
    largest = exponents[line] > largest ? exponents[line] : largest;
  }
  largest = largest == NO_EXPONENT ? 0 : largest;
  for (int32_t line = 0; line < lines->rows; line++)
    exponents[line] = exponents[line] == NO_EXPONENT ? largest : exponents[line];
  return largest;
}

/* Sets each line's weight so that its weighted squares sum to 1, and gives the largest factor by
 * which one changed. That is infinite once a weight nears the end of the range. */
static double weigh_lines(const spg_pattern *lines, const double *squares, const double *across,
                          double *weights) {
  double change = 1;
  for (int32_t line = 0; line < lines->rows; line++) {
    double sum = 0;
    for (int32_t k = lines->offsets[line]; k < lines->offsets[line + 1]; k++)
      sum += squares[lines->sources[k]] * across[lines->columns[k]];
    if (sum == 0)
      continue;
    if (!(sum > 0x1p-400 && sum < 0x1p400))
      return INFINITY;
    change = fmax(change, fmax(sum * weights[line], 1 / (sum * weights[line])));
    weights[line] = 1 / sum;
  }
  return change;
}

/* Sinkhorn and Knopp's iteration on the squares, from a scaling that keeps them in range. Sweeps in
 * powers of two would stall long before a band is balanced. On an oblong matrix it has no limit,
 * and drifts once it has done what it can. */
static spargel_status balance_rows(spg_pool *scratch, const spg_host_matrix *B,
                                   spg_scaling *scaling) {
  const spg_pattern *by_row = &B->by_row;
  int most_sweeps = by_row->rows == by_row->cols ? 200 : 10;
  double *squares, *rows, *columns;
  SPG_NEW(scratch, squares, spg_entry_count(by_row));
  SPG_NEW(scratch, rows, by_row->rows);
  SPG_NEW(scratch, columns, by_row->cols);
  for (int32_t i = 0; i < by_row->rows; i++) {
    rows[i] = 1;
    for (int32_t k = by_row->offsets[i]; k < by_row->offsets[i + 1]; k++)
      squares[by_row->sources[k]] =
          pow(spg_scaled_size(B, scaling, i, by_row->columns[k], by_row->sources[k]), 2);
  }
  for (int32_t j = 0; j < by_row->cols; j++)
    columns[j] = 1;
  for (int sweep = 0; sweep < most_sweeps; sweep++) {
    double change = weigh_lines(by_row, squares, columns, rows);
    if (change < 1.1 || isinf(change) || isinf(weigh_lines(&B->by_column, squares, rows, columns)))
      break;
  }
  for (int32_t i = 0; i < by_row->rows; i++)
    scaling->rows[i] -= ilogb(rows[i]) / 2;
  return SPARGEL_OK;
}

/* Scales that grow along a chain could make a singular one look well conditioned. So they may be
 * only a little further apart than `bits`, by which the rows' sizes are. */
static void limit_spread(int32_t *exponents, int32_t count, int bits) {
  enum { SPARE_BITS = 2 };
  int32_t least = INT32_MAX, most = INT32_MIN;
  for (int32_t i = 0; i < count; i++) {
    least = (int32_t)spg_min(least, exponents[i]);
    most = (int32_t)spg_max(most, exponents[i]);
  }
  int64_t middle = ((int64_t)least + most) / 2, reach = bits / 2 + SPARE_BITS;
  for (int32_t i = 0; i < count; i++)
    exponents[i] = (int32_t)spg_min(spg_max(exponents[i], middle - reach), middle + reach);
}

spargel_status spg_choose_scaling(const spg_host_matrix *B, spg_scaling_kind kind,
                                  spg_scaling *scaling) {
  spg_fill_ints(scaling->rows, B->by_row.rows, 0);
  int largest = scale_lines(B, &B->by_column, NULL, scaling->columns);
  if (kind == SPG_SCALE_AS_ONE)
    spg_fill_ints(scaling->columns, B->by_row.cols, largest);
  if (kind != SPG_SCALE_BOTH)
    return SPARGEL_OK;
  int bits = (int)spg_max(spg_measure_lines(B).row_bits, spg_scaled_row_bits(B, scaling->columns));
  scale_lines(B, &B->by_row, NULL, scaling->rows);
  scale_lines(B, &B->by_column, scaling->rows, scaling->columns);
  spg_pool scratch = {0};
  spargel_status status = balance_rows(&scratch, B, scaling);
  spg_pool_free(&scratch);
  limit_spread(scaling->rows, B->by_row.rows, bits);
  scale_lines(B, &B->by_column, scaling->rows, scaling->columns);
  return status;
}

int spg_scaled_row_bits(const spg_host_matrix *B, const int32_t *columns) {
  int least = -NO_EXPONENT, most = NO_EXPONENT;
#pragma omp parallel for reduction(min : least) reduction(max : most)                              \
    num_threads(spg_team_size(B->threads))
  for (int32_t row = 0; row < B->by_row.rows; row++) {
    int exponent = norm_exponent(B, &B->by_row, row, columns);
    least = exponent < least && exponent != NO_EXPONENT ? exponent : least;
    most = exponent > most ? exponent : most;
  }
  return most > least ? most - least : 0;
}

double spg_scaled_size(const spg_host_matrix *B, const spg_scaling *scaling, int32_t row,
                       int32_t column, int32_t source) {
  const double *value = B->values + (int64_t)source * B->parts;
  int exponent = -scaling->rows[row] - scaling->columns[column];
  double real = spg_times_power_of_two(value[0], exponent);
  return B->parts == 2 ? hypot(real, spg_times_power_of_two(value[1], exponent)) : fabs(real);
}

/* Gives the bits by which the longest line outweighs the shortest that is not zero. Most norms need
 * no exponent of their own, and those are compared as they are. */
static int measure(const spg_host_matrix *B, const spg_pattern *lines, double *longest) {
  double shortest_plain = INFINITY, longest_plain = 0, longest_wide = *longest;
  int least = -NO_EXPONENT, most = NO_EXPONENT;
#pragma omp parallel for reduction(min : shortest_plain, least)                                    \
    reduction(max : longest_plain, longest_wide, most) num_threads(spg_team_size(B->threads))
  for (int32_t line = 0; line < lines->rows; line++) {
    wide_norm norm = norm_of(B, lines, line, NULL);
    if (norm.size > 0 && norm.exponent == 0) {
      shortest_plain = norm.size < shortest_plain ? norm.size : shortest_plain;
      longest_plain = norm.size > longest_plain ? norm.size : longest_plain;
    } else if (norm.size > 0) {
      least = (int)spg_min(least, norm.exponent + exponent_of(norm.size));
      most = (int)spg_max(most, norm.exponent + exponent_of(norm.size));
      longest_wide = fmax(longest_wide, ldexp(norm.size, norm.exponent));
    }
  }
  if (longest_plain > 0) {
    least = (int)spg_min(least, exponent_of(shortest_plain));
    most = (int)spg_max(most, exponent_of(longest_plain));
  }
  *longest = fmax(longest_wide, longest_plain);
  return most > least ? most - least : 0;
}

spg_line_sizes spg_measure_lines(const spg_host_matrix *B) {
  spg_line_sizes sizes = {0};
  sizes.row_bits = measure(B, &B->by_row, &sizes.longest);
  measure(B, &B->by_column, &sizes.longest);
  return sizes;
}
