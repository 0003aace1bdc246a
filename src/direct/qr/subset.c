/* Taking column i out of a basis leaves the other rows of its pseudoinverse as their parts at right
 * angles to row i. So the greedy choice of Chan's rank-revealing QR is Gram-Schmidt with pivoting
 * on those rows, and a random sketch of them serves as well. */
#include "direct/qr/subset.h"

#include <math.h>
#include <string.h>

typedef struct {
  const spg_sketch *sketch;
  double limit;
  int most;       /* pivots to take */
  double *floors; /* for each row, the square below which only rounding errors are left of it */
  spg_subset *subset;
} chooser;

static double square_of(const spg_sketch *sketch, int32_t row) {
  double sum = 0, *values = spg_sketch_row(sketch, row);
  for (int k = 0; k < sketch->width * sketch->parts; k++)
    sum += values[k] * values[k];
  return sum;
}

double spg_longest_sketch_row(const spg_sketch *sketch) {
  double longest = 0;
  for (int32_t row = 0; row < sketch->rows; row++)
    longest = fmax(longest, square_of(sketch, row));
  return sqrt(longest / sketch->width);
}

/* Takes from `row` its part along `pivot`, whose squared length is `square`. */
static void orthogonalize(const spg_sketch *sketch, int32_t row, int32_t pivot, double square) {
  double *y = spg_sketch_row(sketch, row), re = 0, im = 0;
  const double *p = spg_sketch_row(sketch, pivot);
  int length = sketch->width * sketch->parts;
  for (int k = 0; k < length; k++)
    re += p[k] * y[k] / square;
  for (int k = 0; sketch->parts == 2 && k < length; k += 2)
    im += (p[k] * y[k + 1] - p[k + 1] * y[k]) / square;
  for (int k = 0; k < length; k++)
    y[k] -= re * p[k];
  for (int k = 0; sketch->parts == 2 && k < length; k += 2) {
    y[k] += im * p[k + 1];
    y[k + 1] -= im * p[k];
  }
}

/* Keeps the rows that are still too long after `taken` pivots, and moves the longest to the end. */
static int32_t keep_long_rows(const chooser *job, int32_t *rows, int32_t count, int taken) {
  double least = job->limit * job->limit * (job->sketch->width - taken), longest = 0;
  int32_t kept = 0, best = 0;
  for (int32_t i = 0; i < count; i++) {
    double square = square_of(job->sketch, rows[i]);
    if (!(square > least && square > job->floors[rows[i]]))
      continue;
    best = square > longest ? kept : best;
    longest = fmax(longest, square);
    rows[kept++] = rows[i];
  }
  if (kept > 0) {
    int32_t pivot = rows[best];
    rows[best] = rows[kept - 1];
    rows[kept - 1] = pivot;
  }
  return kept;
}

static void choose_among(const chooser *job, int32_t *rows, int32_t count) {
  const spg_sketch *sketch = job->sketch;
  for (int taken = 0; (count = keep_long_rows(job, rows, count, taken)) > 0; taken++) {
    if (taken == job->most) {
      job->subset->incomplete = true;
      return;
    }
    int32_t pivot = job->subset->columns[job->subset->count++] = rows[--count];
    double square = square_of(sketch, pivot);
    for (int32_t i = 0; i < count; i++)
      orthogonalize(sketch, rows[i], pivot, square);
  }
}

static int32_t find_root(int32_t *parents, int32_t column) {
  while (parents[column] != column)
    column = parents[column] = parents[parents[column]];
  return column;
}

/* Labels the connected components among columns that share a row of B and have a long row in the
 * sketch. Rows that are well short of the limit still connect, so that a vector stays in one piece.
 */
static void label_components(const chooser *job, const spg_pattern *B, bool *is_long,
                             int32_t *labels) {
  double least = pow(job->limit / 16, 2) * job->sketch->width;
  for (int32_t j = 0; j < B->cols; j++) {
    is_long[j] = square_of(job->sketch, j) > least;
    labels[j] = j;
  }
  for (int32_t i = 0; i < B->rows; i++)
    for (int32_t k = B->offsets[i], first = -1; k < B->offsets[i + 1]; k++)
      if (is_long[B->columns[k]]) {
        int32_t root = find_root(labels, B->columns[k]);
        first = labels[root] = first < 0 ? root : first;
      }
  for (int32_t j = 0; j < B->cols; j++)
    labels[j] = find_root(labels, j);
}

/* Lists every row, and sets its floor. */
static spargel_status list_rows(chooser *job, spg_pool *scratch, int32_t **rows) {
  SPG_NEW(scratch, job->floors, job->sketch->rows);
  SPG_NEW(scratch, *rows, job->sketch->rows);
  for (int32_t j = 0; j < job->sketch->rows; j++) {
    job->floors[j] = 1e-24 * square_of(job->sketch, j);
    (*rows)[j] = j;
  }
  return SPARGEL_OK;
}

/* A sketch shows only as many vectors as it is wide. Thousands of separate chains have more, so
 * then each component is taken by itself. */
static spargel_status choose(chooser *job, spg_pool *scratch, const spg_pattern *B) {
  const spg_sketch *whole = job->sketch;
  spg_sketch copy = *whole;
  int64_t size = (int64_t)copy.rows * copy.width * copy.parts;
  int32_t *rows, *labels, *starts;
  bool *is_long;
  SPG_NEW(scratch, copy.values, size);
  SPG_TRY(list_rows(job, scratch, &rows));
  memcpy(copy.values, whole->values, (size_t)size * sizeof *copy.values);
  choose_among(&(chooser){&copy, job->limit, job->most, job->floors, job->subset}, rows, B->cols);
  if (!job->subset->incomplete)
    return SPARGEL_OK;
  *job->subset = (spg_subset){.columns = job->subset->columns};
  SPG_NEW(scratch, is_long, B->cols);
  SPG_NEW(scratch, labels, B->cols);
  label_components(job, B, is_long, labels);
  SPG_TRY(spg_group_by_key(scratch, labels, B->cols, B->cols, &starts, rows));
  for (int32_t label = 0; label < B->cols; label++)
    choose_among(job, rows + starts[label], starts[label + 1] - starts[label]);
  return SPARGEL_OK;
}

/* The last quarter of the sketch's dimensions would estimate lengths too poorly. */
spargel_status spg_choose_subset(const spg_pattern *B, const spg_sketch *sketch, double limit,
                                 spg_subset *subset) {
  chooser job = {sketch, limit, sketch->width * 3 / 4, .subset = subset};
  spg_pool scratch = {0};
  *subset = (spg_subset){.columns = subset->columns};
  spargel_status status = choose(&job, &scratch, B);
  spg_pool_free(&scratch);
  return status;
}

spargel_status spg_choose_pivots(const spg_sketch *sketch, spg_subset *subset) {
  chooser job = {sketch, 0, sketch->width, .subset = subset};
  spg_pool scratch = {0};
  int32_t *rows;
  *subset = (spg_subset){.columns = subset->columns};
  spargel_status status = list_rows(&job, &scratch, &rows);
  if (status == SPARGEL_OK)
    choose_among(&job, rows, sketch->rows);
  spg_pool_free(&scratch);
  return status;
}
