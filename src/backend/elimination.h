/* The arguments of triangular solves and incomplete factorizations, as back ends see them. Both go
 * through the rows of a square matrix, where a row must wait for those that its entries name. */
#ifndef SPG_ELIMINATION_H
#define SPG_ELIMINATION_H

#include "backend/products.h"

/* Row numbers are i32 here, with room to step past the last. */
#define SPG_MOST_ELIMINATED_ROWS (INT64_C(0x80000000) - 0x10001)

enum { SPG_LARGEST_INVERTED_BLOCK = 32 };

/* A sorted pattern, counted from 0, with i32 columns. A row waits for its columns below the
 * diagonal, or with `upper` for those above. */
typedef struct {
  int64_t rows;
  spg_array offsets, columns;
  bool upper;
} spg_dependencies;

typedef enum {
  SPG_BY_LEVEL, /* one more than the largest number of those rows, or 0 */
  SPG_BY_COLOR  /* the smallest number below 64 that none of them has, or else as by level */
} spg_ranking;

/* The rows in order of level. Those of one level do not wait for each other. */
typedef struct {
  int64_t count;
  spg_array order,
      starts;           /* i32: the row at each place, and each level's first place and one more */
  int32_t *host_starts; /* a copy, by which a back end cuts the work into launches */
} spg_levels;

/* A triangle with its rows and columns numbered by their places in `levels`, so that a level's data
 * are adjacent. The entries leave out the diagonal. All values have the vectors' type. */
typedef struct {
  int64_t rows;
  spg_levels levels;
  spg_array offsets, columns, values;
  spg_array inverse_diagonal; /* absent if it is ones */
  spg_array solved;           /* workspace: each column of x, by place */
} spg_triangle;

/* Element i of column j is values[i * row_stride + j * column_stride]. */
typedef struct {
  spg_array values;
  int64_t row_stride, column_stride;
} spg_columns;

/* The values become L, without its unit diagonal, and U. */
typedef struct {
  spg_dependencies pattern; /* it has every diagonal entry */
  spg_levels levels;        /* of its lower triangle */
  spg_array diagonals;      /* their positions, of the offsets' type */
  spg_array values;
  double diagonal_factor; /* the diagonal is first multiplied by this */
  spg_array finished;     /* workspace: an i32 for each row */
} spg_incomplete_lu;

/* The lanes that share a row of a triangle, as a power of two. */
static inline int spg_triangle_lane_bits(const spg_triangle *T, int entries_a_lane,
                                         int widest_lane_bits) {
  return (int)spg_min(spg_bits_for(spg_divide_up(T->columns.count, entries_a_lane * T->rows)),
                      widest_lane_bits);
}

#endif
