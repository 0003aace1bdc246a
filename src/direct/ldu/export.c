/* The device holds B = L D U, where L has a 2 x 2 block G at each pair. The caller gets L G^-1,
 * which has a unit diagonal, and G moves into D. Likewise on the side of U. */
#include "direct/ldu/export.h"

#include <float.h>

#include "direct/host_rows.h"

enum { LOWER, UPPER, DIAGONAL, FACTORS };

/* A 2 x 2 block, by rows. */
typedef struct {
  spg_complex at[2][2];
} block;

typedef struct {
  spargel_context *context;
  const spg_ldu_source *source;
  const spg_ldu_layout *layout;
  spg_pool pool;
  char *panels, *pivots;
  int32_t *postorder;    /* of the fronts */
  int32_t *exponents[2]; /* of B's rows, and of its columns */
  spg_complex *tile;     /* a diagonal tile, by rows */
  spg_complex *row;      /* room for one of its rows */
  block *inverses;       /* of G, for each of its pairs */
} exporter;

/* A strip of L, or of U^T. */
typedef struct {
  const spg_ldu_front *front;
  int side;
  int32_t top;           /* its first row and column in the front */
  int32_t width, height; /* of its diagonal tile */
} strip;

static const spg_complex zero = {0, 0}, one = {1, 0};

static bool is_zero(spg_complex value) {
  return value.re == 0 && value.im == 0;
}

static double size_of(spg_complex value) {
  return fabs(value.re) + fabs(value.im);
}

static spg_complex sum_of_products(spg_complex a, spg_complex b, spg_complex c, spg_complex d) {
  return spg_complex_add(spg_complex_multiply(a, b), spg_complex_multiply(c, d));
}

static block invert(block g) {
  spg_complex b = spg_complex_subtract(zero, g.at[0][1]),
              c = spg_complex_subtract(zero, g.at[1][0]);
  spg_complex determinant = sum_of_products(g.at[0][0], g.at[1][1], b, g.at[1][0]);
  block inverse = {{{g.at[1][1], b}, {c, g.at[0][0]}}};
  for (int k = 0; k < 4; k++)
    inverse.at[k / 2][k % 2] = spg_complex_divide(inverse.at[k / 2][k % 2], determinant);
  return inverse;
}

static bool begins_pair(const exporter *job, const strip *part, int32_t column) {
  return job->layout->pairs && job->layout->pairs[part->front->first_pivot + part->top + column];
}

/* Rows and columns count from the strip's corner. A symmetric matrix's U^T is read from L. */
static spg_complex stored(const exporter *job, const strip *part, int32_t row, int32_t column) {
  const spg_ldu_layout *layout = job->layout;
  int64_t place =
      part->front->panel + spg_strip_place(spg_padded_rows(part->front->size), layout->storage.tile,
                                           part->top + row, part->top + column);
  if (part->side == UPPER && layout->symmetry == SPG_LDU_UNSYMMETRIC)
    place += spg_side_size(layout, part->front);
  spg_complex value = spg_value_at(job->panels, layout->type, place);
  value.im = part->side == UPPER && layout->symmetry == SPG_LDU_HERMITIAN ? -value.im : value.im;
  return value;
}

/* The inverse of a block triangular matrix has the inverses of its diagonal blocks. */
static block diagonal_block(const exporter *job, const strip *part, int32_t column) {
  block g;
  for (int k = 0; k < 4; k++)
    g.at[k / 2][k % 2] = stored(job, part, column + k / 2, column + k % 2);
  return job->layout->storage.inverts ? invert(g) : g;
}

static spg_complex *tile_row(const exporter *job, int32_t row) {
  return job->tile + (int64_t)row * job->layout->storage.tile;
}

/* Copies a stored inverse, and multiplies it by G from the left, which gives the inverse of
 * L G^-1. Only the part below the diagonal blocks is copied. */
static void load_inverse(const exporter *job, const strip *part) {
  for (int32_t i = 0; i < part->height; i++) {
    if (i >= part->width || !begins_pair(job, part, i)) {
      for (int32_t j = 0; j < spg_min(i, part->width); j++)
        tile_row(job, i)[j] = stored(job, part, i, j);
      continue;
    }
    block g = diagonal_block(job, part, i);
    for (int32_t j = 0; j < i; j++)
      for (int k = 0; k < 2; k++)
        tile_row(job, i + k)[j] = sum_of_products(g.at[k][0], stored(job, part, i, j), g.at[k][1],
                                                  stored(job, part, i + 1, j));
    tile_row(job, i + 1)[i] = zero;
    i++;
  }
}

/* Solves L X = I for the first `length` elements of row i of L, where X is the loaded inverse. X is
 * denser than L, so a sum that cancels to within X's rounding is one of L's zeros. */
static void solve_for_row(const exporter *job, int32_t i, int32_t length) {
  double rounding = 8 * (spg_is_double(job->layout->type) ? DBL_EPSILON : FLT_EPSILON);
  for (int32_t j = length - 1; j >= 0; j--) {
    spg_complex sum = tile_row(job, i)[j];
    double sizes = size_of(sum);
    for (int32_t k = j + 1; k < length; k++)
      if (!is_zero(job->row[k])) {
        spg_complex term = spg_complex_multiply(job->row[k], tile_row(job, k)[j]);
        sum = spg_complex_add(sum, term);
        sizes += size_of(term);
      }
    job->row[j] = size_of(sum) < rounding * sizes ? zero : spg_complex_subtract(zero, sum);
  }
}

/* Reads the first `length` elements of row i of L, and multiplies them by G^-1. */
static void read_row(const exporter *job, const strip *part, int32_t i, int32_t length) {
  for (int32_t j = 0; j < length; j++) {
    spg_complex first = job->row[j] = stored(job, part, i, j);
    if (!begins_pair(job, part, j))
      continue;
    const block *g = &job->inverses[j];
    spg_complex second = stored(job, part, i, j + 1);
    job->row[j] = sum_of_products(first, g->at[0][0], second, g->at[1][0]);
    job->row[++j] = sum_of_products(first, g->at[0][1], second, g->at[1][1]);
  }
}

static void append(const exporter *job, int side, int32_t row, int32_t column, spg_complex value,
                   spg_host_rows *made) {
  int exponent = job->exponents[side][row] - job->exponents[side][column];
  if (!is_zero(value))
    spg_append_to_row(made, side == LOWER ? row : column, side == LOWER ? column : row, value,
                      exponent);
}

static void copy_strip(const exporter *job, const strip *part, spg_host_rows *made) {
  bool inverts = job->layout->storage.inverts;
  int32_t first = part->front->first_pivot + part->top;
  for (int32_t j = 0; j < part->width; j++)
    if (begins_pair(job, part, j))
      job->inverses[j] = invert(diagonal_block(job, part, j));
  if (inverts)
    load_inverse(job, part);
  for (int32_t i = 0; i < part->front->size - part->top; i++) {
    int32_t length = i >= part->width ? part->width : i - (i > 0 && begins_pair(job, part, i - 1));
    if (inverts && i < part->height)
      solve_for_row(job, i, length);
    else
      read_row(job, part, i, length);
    int32_t row = spg_front_row(job->layout, part->front, part->top + i);
    for (int32_t j = 0; j < length; j++)
      append(job, part->side, row, first + j, job->row[j], made);
    if (i < part->width)
      append(job, part->side, row, row, one, made);
  }
}

/* Returns the strip of a front that has this pivot. */
static strip strip_at(const exporter *job, const spg_ldu_front *front, int side, int32_t pivot) {
  int32_t tile = job->layout->storage.tile, top = pivot / tile * tile;
  return (strip){front, side, top, (int32_t)spg_min(tile, front->pivots - top),
                 (int32_t)spg_min(tile, front->size - top)};
}

static void measure_triangle(const spg_ldu_layout *layout, int side, int64_t *lengths) {
  for (const spg_ldu_front *front = layout->fronts; front < layout->fronts + layout->front_count;
       front++)
    for (int32_t i = 0; i < (side == LOWER ? front->size : front->pivots); i++)
      lengths[spg_front_row(layout, front, i)] +=
          side == LOWER ? spg_min(i + 1, front->pivots) : front->size - i;
}

/* Taking the strips in order leaves every row sorted. */
static spargel_status fill_triangle(const exporter *job, int side, spg_host_rows *made) {
  const spg_ldu_layout *layout = job->layout;
  for (int32_t f = 0; f < layout->front_count; f++) {
    const spg_ldu_front *front = &layout->fronts[job->postorder[f]];
    for (int64_t top = 0; top < front->pivots; top += layout->storage.tile) {
      strip part = strip_at(job, front, side, (int32_t)top);
      SPG_TRY(spg_checkpoint(job->context, "exporting", -1));
      copy_strip(job, &part, made);
    }
  }
  return SPARGEL_OK;
}

static void append_pivot(const exporter *job, int32_t row, int32_t column, spg_complex value,
                         spg_host_rows *made) {
  if (row == column && job->layout->symmetry == SPG_LDU_HERMITIAN)
    value.im = 0;
  spg_append_to_row(made, row, column, value,
                    job->exponents[LOWER][row] + job->exponents[UPPER][column]);
}

static spg_complex pivot_at(const exporter *job, int32_t k) {
  return spg_value_at(job->pivots, job->layout->type, k);
}

/* The entry above the diagonal mirrors the one below it exactly, where it should. */
static void copy_pair(const exporter *job, const spg_ldu_front *front, int32_t pivot,
                      spg_host_rows *made) {
  block g[2], d;
  for (int side = LOWER; side <= UPPER; side++) {
    strip part = strip_at(job, front, side, pivot);
    g[side] = diagonal_block(job, &part, pivot - part.top);
  }
  int32_t first = front->first_pivot + pivot;
  for (int k = 0; k < 4; k++) {
    const spg_complex *left = g[LOWER].at[k / 2], *right = g[UPPER].at[k % 2];
    d.at[k / 2][k % 2] =
        sum_of_products(pivot_at(job, first), spg_complex_multiply(left[0], right[0]),
                        pivot_at(job, first + 1), spg_complex_multiply(left[1], right[1]));
  }
  if (job->layout->symmetry != SPG_LDU_UNSYMMETRIC)
    d.at[0][1] = d.at[1][0];
  if (job->layout->symmetry == SPG_LDU_HERMITIAN)
    d.at[0][1].im = -d.at[0][1].im;
  for (int k = 0; k < 4; k++)
    append_pivot(job, first + k / 2, first + k % 2, d.at[k / 2][k % 2], made);
}

static void fill_diagonal(const exporter *job, spg_host_rows *made) {
  const spg_ldu_layout *layout = job->layout;
  for (const spg_ldu_front *front = layout->fronts; front < layout->fronts + layout->front_count;
       front++)
    for (int32_t j = 0; j < front->pivots; j++) {
      int32_t k = front->first_pivot + j;
      if (layout->pairs && layout->pairs[k])
        copy_pair(job, front, j++, made);
      else
        append_pivot(job, k, k, pivot_at(job, k), made);
    }
}

static spargel_status make_factor(const exporter *job, spg_pool *scratch, int factor,
                                  spargel_type type, spargel_matrix **matrix) {
  int32_t order = job->layout->order;
  spg_host_rows made;
  SPG_TRY(spg_begin_rows(scratch, order, order, type, &made));
  if (factor == DIAGONAL) {
    for (int32_t i = 0; i < order; i++)
      made.starts[i + 1] = 2;
    SPG_TRY(spg_make_room_in_rows(scratch, &made));
    fill_diagonal(job, &made);
  } else {
    measure_triangle(job->layout, factor, made.starts + 1);
    SPG_TRY(spg_make_room_in_rows(scratch, &made));
    SPG_TRY(fill_triangle(job, factor, &made));
  }
  return spg_finish_rows(job->context, &made, matrix);
}

static spargel_status prepare(exporter *job) {
  const spg_ldu_layout *layout = job->layout;
  const spg_ldu_source *source = job->source;
  int64_t tile = layout->storage.tile;
  int32_t *first_pivots, *starts;
  SPG_NEW(&job->pool, job->tile, tile * tile);
  SPG_NEW(&job->pool, job->row, tile);
  SPG_NEW(&job->pool, job->inverses, tile);
  SPG_NEW(&job->pool, job->exponents[LOWER], layout->order);
  SPG_NEW(&job->pool, job->exponents[UPPER], layout->order);
  for (int32_t k = 0; k < layout->order; k++) {
    job->exponents[LOWER][k] = source->scaling->rows[source->supernodes->rows[k]];
    job->exponents[UPPER][k] = source->scaling->columns[source->supernodes->columns[k]];
  }
  SPG_NEW(&job->pool, first_pivots, layout->front_count);
  SPG_NEW(&job->pool, job->postorder, layout->front_count);
  for (int32_t f = 0; f < layout->front_count; f++)
    first_pivots[f] = layout->fronts[f].first_pivot;
  SPG_TRY(spg_group_by_key(&job->pool, first_pivots, layout->front_count, layout->order, &starts,
                           job->postorder));
  SPG_NEW(&job->pool, job->panels, (int64_t)spg_array_bytes(source->panels));
  SPG_NEW(&job->pool, job->pivots, (int64_t)spg_array_bytes(source->pivots));
  SPG_TRY(spg_download(source->device, source->panels, job->panels));
  return spg_download(source->device, source->pivots, job->pivots);
}

spargel_status spg_export_ldu(spargel_context *context, const spg_ldu_source *source,
                              spargel_type type, spargel_matrix **L, spargel_matrix **D,
                              spargel_matrix **U) {
  spargel_matrix **wanted[FACTORS] = {[LOWER] = L, [UPPER] = U, [DIAGONAL] = D};
  spargel_matrix *made[FACTORS] = {NULL};
  exporter job = {context, source, source->layout};
  spargel_status status = L || D || U ? prepare(&job) : SPARGEL_OK;
  for (int factor = 0; factor < FACTORS && status == SPARGEL_OK; factor++) {
    spg_pool scratch = {0};
    if (wanted[factor])
      status = make_factor(&job, &scratch, factor, type, &made[factor]);
    spg_pool_free(&scratch);
  }
  spg_pool_free(&job.pool);
  for (int factor = 0; factor < FACTORS; factor++)
    if (wanted[factor] && status == SPARGEL_OK)
      *wanted[factor] = made[factor];
    else
      spargel_matrix_destroy(made[factor]);
  return status;
}
