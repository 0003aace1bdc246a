/* Threshold pivoting in a dense front, with Duff and Reid's tests if it is symmetric.
 *
 * The latest pivots wait in a panel, and the front's true values are F - L W^T. Only a candidate's
 * own column is brought up to date, in a copy, so a candidate that fails changes nothing. When the
 * panel is full, one matrix product updates the rest. */
#include <complex.h>
#include <math.h>
#include <string.h>

#include "backend/host_product.h"
#include "direct/ldu/search.h"

enum { PANEL_WIDTH = 48, UPDATE_WIDTH = 96 };

typedef double complex number;

typedef struct {
  spg_dense_front *front;
  int parts;
  bool is_symmetric, is_hermitian, bounds_upper;
  double threshold, zero;
  int threads;
  double *lower, *upper; /* L and W, with as many rows as the front */
  int32_t width;         /* the pivots in them */
  int64_t wasted;        /* the columns of them that failed candidates have read */
  int32_t cursor;        /* the next candidate */
  int32_t position;      /* of the next pivot in the front that a back end will have */
} elimination;

static int32_t panel_columns(const spg_dense_front *front) {
  return (int32_t)spg_min(front->summed, PANEL_WIDTH + 1);
}

int32_t spg_spare_columns(const spg_dense_front *front) {
  return 2 * panel_columns(front);
}

static double *at(const elimination *e, double *matrix, int64_t row, int64_t column) {
  return matrix + (row + column * e->front->size) * e->parts;
}

static number get(const elimination *e, const double *x, int64_t i) {
  return e->parts == 2 ? __builtin_complex(x[2 * i], x[2 * i + 1]) : x[i];
}

static void set(const elimination *e, double *x, int64_t i, number value) {
  x[e->parts * i] = creal(value);
  if (e->parts == 2)
    x[2 * i + 1] = cimag(value);
}

static number mirrored(const elimination *e, number value) {
  return e->is_hermitian ? conj(value) : value;
}

/* Returns element i of x, and leaves a zero there. */
static number take(const elimination *e, double *x, int32_t i) {
  number value = get(e, x, i);
  set(e, x, i, 0);
  return value;
}

static number take_diagonal(const elimination *e, double *x, int32_t i) {
  number value = take(e, x, i);
  return e->is_hermitian ? creal(value) : value;
}

typedef struct {
  double size;
  int32_t row;
} entry;

/* Among the rows before `end` that are not yet eliminated. */
static entry largest_before(const elimination *e, const double *x, int32_t end) {
  entry largest = {0, -1};
  for (int64_t i = e->front->eliminated; i < end; i++) {
    double size = e->parts == 2 ? x[2 * i] * x[2 * i] + x[2 * i + 1] * x[2 * i + 1] : fabs(x[i]);
    if (size > largest.size)
      largest = (entry){size, (int32_t)i};
  }
  return (entry){e->parts == 2 ? sqrt(largest.size) : largest.size, largest.row};
}

static double largest_of(const elimination *e, const double *x) {
  return largest_before(e, x, e->front->size).size;
}

/* ---- The panel ---- */

/* Subtracts from `to` the product of a's rows from `row` on with `count` of b's, from `column`. */
static void subtract(const elimination *e, double *a, int32_t row, double *b, int32_t column,
                     int32_t count, double *to) {
  int32_t size = e->front->size;
  if (e->width > 0)
    spg_host_subtract_product(e->parts == 2 ? SPARGEL_CF64 : SPARGEL_F64, size - row, count,
                              e->width, at(e, a, row, 0), size, at(e, b, column, 0), size,
                              at(e, to, row, 0), size);
}

/* The parts do not depend on the number of threads, and so neither does the result. */
static void empty_panel(elimination *e) {
  int32_t first = e->front->eliminated, size = e->front->size;
#pragma omp parallel for schedule(dynamic)                                                         \
    num_threads(spg_team_size(size - first > 2 * UPDATE_WIDTH ? e->threads : 1))
  for (int32_t j = first; j < size; j += UPDATE_WIDTH)
    subtract(e, e->lower, e->is_symmetric ? j : first, e->upper, j,
             (int32_t)spg_min(UPDATE_WIDTH, size - j), at(e, e->front->values, 0, j));
  e->width = 0;
  e->wasted = 0;
}

/* Gives the true values of column j in a free column of the panel. */
static double *fetch_column(const elimination *e, int32_t j, double *to) {
  double *values = e->front->values;
  int32_t first = e->front->eliminated, top = e->is_symmetric ? j : first;
  for (int32_t i = first; i < top; i++)
    set(e, to, i, mirrored(e, get(e, at(e, values, j, i), 0)));
  memcpy(at(e, to, top, 0), at(e, values, top, j),
         sizeof(double) * e->parts * (e->front->size - top));
  subtract(e, e->lower, first, e->upper, j, 1, to);
  return to;
}

static void fetch_row(const elimination *e, int32_t i, double *to) {
  for (int32_t j = e->front->eliminated; j < e->front->size; j++)
    set(e, to, j, get(e, at(e, e->front->values, i, j), 0));
  subtract(e, e->upper, e->front->eliminated, e->lower, i, 1, to);
}

/* Sets to = a x + b y. C's own complex product would call a function for each element. */
static void combine(const elimination *e, double *to, number a, const double *x, number b,
                    const double *y) {
  double ar = creal(a), ai = cimag(a), br = creal(b), bi = cimag(b);
  int64_t first = e->front->eliminated, size = e->front->size;
  for (int64_t i = first; e->parts == 1 && i < size; i++)
    to[i] = ar * x[i] + br * y[i];
  for (int64_t i = 2 * first; e->parts == 2 && i < 2 * size; i += 2) {
    double re = ar * x[i] - ai * x[i + 1] + br * y[i] - bi * y[i + 1];
    to[i + 1] = ar * x[i + 1] + ai * x[i] + br * y[i + 1] + bi * y[i];
    to[i] = re;
  }
}

static void mirror(const elimination *e, double *x) {
  for (int64_t i = e->front->eliminated; e->is_hermitian && e->parts == 2 && i < e->front->size;
       i++)
    x[2 * i + 1] = -x[2 * i + 1];
}

/* ---- Moving a pivot into place. Its own values are in the panel, so the line that it displaces
 * simply overwrites it in the front. ---- */

static void copy(const elimination *e, const double *from, int64_t from_step, double *to,
                 int64_t to_step, int32_t count) {
  for (int64_t i = 0; i < count; i++)
    set(e, to, i * to_step, get(e, from, i * from_step));
}

/* This includes the columns in which the new pivots have just been put. */
static void move_in_panel(const elimination *e, double *panel, int32_t to) {
  int32_t size = e->front->size;
  copy(e, at(e, panel, e->front->eliminated, 0), size, at(e, panel, to, 0), size,
       (int32_t)spg_min(e->width + 2, panel_columns(e->front)));
}

static void swap(int32_t *a, int32_t *b) {
  int32_t kept = *a;
  *a = *b;
  *b = kept;
}

static void move_unsymmetric(const elimination *e, int32_t row, int32_t column) {
  double *values = e->front->values;
  int32_t k = e->front->eliminated, size = e->front->size;
  if (row != k)
    copy(e, at(e, values, k, k), size, at(e, values, row, k), size, size - k);
  if (column != k)
    copy(e, at(e, values, k, k), 1, at(e, values, k, column), 1, size - k);
}

static void move_symmetric(const elimination *e, int32_t j) {
  double *values = e->front->values;
  int32_t k = e->front->eliminated;
  const double *displaced = at(e, values, 0, k);
  if (j == k)
    return;
  for (int32_t i = k + 1; i < j; i++)
    set(e, at(e, values, j, i), 0, mirrored(e, get(e, displaced, i)));
  set(e, at(e, values, j, j), 0, get(e, displaced, k));
  copy(e, at(e, values, j + 1, k), 1, at(e, values, j + 1, j), 1, e->front->size - j - 1);
}

/* Makes an entry the next pivot. The panel's first free columns must hold its multipliers. */
static void accept(elimination *e, int32_t row, int32_t column, spg_pivot_kind kind) {
  spg_candidate *candidates = e->front->candidates, *next = &candidates[e->front->eliminated];
  if (e->is_symmetric)
    move_symmetric(e, column);
  else
    move_unsymmetric(e, row, column);
  if (row != e->front->eliminated)
    move_in_panel(e, e->lower, row);
  if (column != e->front->eliminated)
    move_in_panel(e, e->upper, column);
  swap(&next->row, &candidates[row].row);
  swap(&next->column, &candidates[column].column);
  next->kind = kind;
  e->front->eliminated++;
  e->width += kind != SPG_ZERO_PIVOT;
  e->position += kind != SPG_ZERO_PIVOT;
}

/* ---- The tests ---- */

static bool ends_a_tile(const elimination *e) {
  return e->position % SPG_LDU_SMALLEST_TILE == SPG_LDU_SMALLEST_TILE - 1;
}

/* Tries column j, which is x with `a` taken from its diagonal, with the fully summed row in which
 * it is largest. The pivot is [a b*; b c]. Its determinant must not come from cancellation, and a
 * pivot that is nearly singular would hide a column of zeros. */
static bool try_pair(elimination *e, int32_t j, number a, double *x) {
  int32_t partner = largest_before(e, x, e->front->summed).row;
  if (partner < 0)
    return false;
  double *y = fetch_column(e, partner, at(e, e->upper, 0, e->width + 1));
  number b = take(e, x, partner), c = take_diagonal(e, y, partner);
  number determinant = a * c - b * mirrored(e, b);
  set(e, y, j, 0);
  double size = cabs(determinant), size_a = cabs(a), size_b = cabs(b), size_c = cabs(c);
  double most_x = largest_of(e, x), most_y = largest_of(e, y);
  double growth = fmax(size_c * most_x + size_b * most_y, size_b * most_x + size_a * most_y);
  if (!(e->threshold * growth <= size && 2 * size >= fmax(size_a * size_c, size_b * size_b) &&
        2 * size > e->zero * fmax(size_b, fmax(size_a, size_c))))
    return false;

  combine(e, at(e, e->lower, 0, e->width), c / determinant, x, -b / determinant, y);
  combine(e, at(e, e->lower, 0, e->width + 1), -mirrored(e, b) / determinant, x, a / determinant,
          y);
  mirror(e, x);
  mirror(e, y);
  e->front->negative += creal(determinant) < 0 ? 1 : creal(a) < 0 ? 2 : 0;
  if (ends_a_tile(e))
    e->position = 0; /* the layout begins a new front here */
  partner = partner == e->front->eliminated ? j : partner;
  accept(e, j, j, SPG_PAIR_BEGINS);
  accept(e, partner, partner, SPG_PLAIN_PIVOT);
  return true;
}

static bool try_symmetric(elimination *e, int32_t j, bool only_diagonal) {
  double *x = fetch_column(e, j, at(e, e->upper, 0, e->width));
  number pivot = take_diagonal(e, x, j);
  double size = cabs(pivot), others = largest_of(e, x);
  if (size <= e->zero && others <= e->zero) {
    accept(e, j, j, SPG_ZERO_PIVOT);
    return true;
  }
  if (!(size >= e->threshold * others && size > 0))
    return !only_diagonal && try_pair(e, j, pivot, x);
  combine(e, at(e, e->lower, 0, e->width), 1 / pivot, x, 0, x);
  mirror(e, x);
  e->front->negative += creal(pivot) < 0;
  accept(e, j, j, SPG_PLAIN_PIVOT);
  return true;
}

/* Later pivots would magnify the rounding errors that are all it holds. */
static void clear_column(const elimination *e, int32_t j) {
  memset(at(e, e->front->values, 0, j), 0, sizeof(double) * e->parts * e->front->size);
  for (int32_t k = 0; k < e->width; k++)
    set(e, at(e, e->upper, j, k), 0, 0);
}

/* If the pivot passes, its row is left in the panel. */
static bool test_pivot(const elimination *e, entry pivot, double least) {
  double *row = at(e, e->upper, 0, e->width);
  if (!(pivot.size >= least && pivot.size > 0))
    return false;
  fetch_row(e, pivot.row, row);
  return !e->bounds_upper || pivot.size >= e->threshold * largest_of(e, row);
}

static bool try_unsymmetric(elimination *e, int32_t j, bool only_diagonal) {
  double *x = fetch_column(e, j, at(e, e->lower, 0, e->width));
  double largest = largest_of(e, x), least = e->threshold * largest;
  if (largest <= e->zero) {
    clear_column(e, j);
    return false;
  }
  entry pivot = {cabs(get(e, x, j)), j};
  if (!test_pivot(e, pivot, least)) {
    if (only_diagonal)
      return false;
    pivot = largest_before(e, x, e->front->summed);
    if (!test_pivot(e, pivot, least))
      return false;
  }
  combine(e, x, 1 / get(e, x, pivot.row), x, 0, x);
  accept(e, pivot.row, j, SPG_PLAIN_PIVOT);
  return true;
}

/* Tries each candidate once at most, going on from the last, so that those which failed have had
 * the most updates by their next turn. */
static bool eliminate_one(elimination *e, bool only_diagonal) {
  const spg_dense_front *front = e->front;
  for (int32_t left = front->summed - front->eliminated; left > 0; left--) {
    if (e->cursor < front->eliminated || e->cursor == front->summed)
      e->cursor = front->eliminated;
    int32_t j = e->cursor++;
    if (e->is_symmetric ? try_symmetric(e, j, only_diagonal) : try_unsymmetric(e, j, only_diagonal))
      return true;
    if ((e->wasted += e->width) > front->size)
      empty_panel(e);
  }
  return false;
}

static void move_update_to_start(const elimination *e) {
  int64_t first = e->front->eliminated, size = e->front->size - first;
  for (int64_t j = 0; first > 0 && j < size; j++) {
    int64_t top = e->is_symmetric ? j : 0;
    memmove(e->front->values + (top + j * size) * e->parts,
            at(e, e->front->values, first + top, first + j),
            sizeof(double) * e->parts * (size - top));
  }
}

/* Pivots off the diagonal of an unsymmetric front add to the fill, so they come last. A threshold
 * below 1/2 lets a symmetric root always find a pivot. */
spargel_status spg_eliminate_front(const spg_front_job *job, spg_dense_front *front) {
  elimination e = {.front = front,
                   .parts = job->parts,
                   .is_symmetric = job->options->symmetry != SPG_LDU_UNSYMMETRIC,
                   .is_hermitian = job->options->symmetry == SPG_LDU_HERMITIAN,
                   .bounds_upper = job->options->bounds_upper,
                   .threshold = job->options->threshold,
                   .zero = job->options->zero,
                   .threads = job->context ? job->context->threads : 1,
                   .cursor = front->inherited};
  e.threshold = fmin(e.threshold, e.is_symmetric ? 0.499 : 0.999);
  e.lower = at(&e, front->values, 0, front->size);
  e.upper = at(&e, e.lower, 0, panel_columns(front));
  bool has_diagonal = true;
  while (front->eliminated < front->summed) {
    has_diagonal = (e.is_symmetric ? ends_a_tile(&e) : has_diagonal) && eliminate_one(&e, true);
    if (!has_diagonal && !eliminate_one(&e, false))
      break;
    if (e.width >= PANEL_WIDTH)
      empty_panel(&e);
    if (job->context)
      SPG_TRY(spg_checkpoint(job->context, SPG_SEARCH_TASK, job->done));
  }
  empty_panel(&e);
  move_update_to_start(&e);
  return SPARGEL_OK;
}
