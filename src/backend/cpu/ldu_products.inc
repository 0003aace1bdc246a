/* Products of packed matrices. Part of ldu_fronts.inc.
 *
 * A packed matrix is cut into slivers of LANES rows. A sliver has a register for each column, end
 * to end, so a product reads both of its operands in order and at aligned addresses. */

/* Rows of a packed matrix of `width` columns, from the first of a sliver on. */
typedef struct {
  V *slivers;
  int width;
} PACK;

SPG_INLINE V *NAME(sliver)(PACK pack, int row) {
  return pack.slivers + (size_t)row / LANES * (size_t)pack.width;
}

/* The row's elements are LANES apart. */
SPG_INLINE T *NAME(packed_row)(PACK pack, int row) {
  return (T *)NAME(sliver)(pack, row) + (size_t)row % LANES;
}

/* The block of C in C -= A B^T that one thread holds in its registers. */
typedef struct {
  T *values;
  int64_t down, across; /* the steps to the next register of rows, and to the next column */
  int rows, columns;    /* those beyond the registers are left out */
  bool overwrites;      /* C counts as zero, and is not read */
} TARGET;

/* B's complex values count as two real columns each, which are combined at the end. */
SPG_INLINE void NAME(multiply)(int height, int k, PACK a, const T *b_row,
                               V product[COLUMNS][HEIGHT]) {
  const REAL *b = (const REAL *)b_row;
  int64_t width = a.width;
  V sums[REAL_COLUMNS][HEIGHT];
  UNROLLED_FOR (int j = 0; j < REAL_COLUMNS; j++)
    UNROLLED_FOR (int i = 0; i < height; i++)
      sums[j][i] = (V){0};
  for (int64_t l = 0; l < k; l++)
    UNROLLED_FOR (int j = 0; j < REAL_COLUMNS; j++)
      UNROLLED_FOR (int i = 0; i < height; i++)
        sums[j][i] += a.slivers[i * width + l] *
                      b[(j / REAL_LANES * width + l) * REAL_LANES + j % REAL_LANES];
  UNROLLED_FOR (int j = 0; j < COLUMNS; j++)
    UNROLLED_FOR (int i = 0; i < height; i++) {
      product[j][i] = sums[j * PARTS][i];
#if PARTS == 2
      product[j][i] += NAME(times_i)(sums[j * PARTS + 1][i]);
#endif
    }
}

/* Uses the first k columns of A and B, which have the same width. */
OUT_OF_LINE void NAME(subtract_block)(int k, PACK a, const T *b_row, const TARGET *c) {
  V product[COLUMNS][HEIGHT];
  int rows = c->rows, columns = smaller(c->columns, COLUMNS);
  if (rows > 2 * LANES)
    NAME(multiply)(3, k, a, b_row, product);
  else if (rows > LANES)
    NAME(multiply)(2, k, a, b_row, product);
  else
    NAME(multiply)(1, k, a, b_row, product);
  int64_t across = c->across;
  bool overwrites = c->overwrites;
  for (int i = 0; i * LANES < rows; i++) {
    T *at = c->values + i * c->down;
    int count = rows - i * LANES;
    for (int j = 0; j < columns; j++, at += across)
      NAME(store)(at, (overwrites ? (V){0} : NAME(load)(at, count)) - product[j][i], count);
  }
}

/* How many of the rows that are left to take at once. One register alone is slow, so the last four
 * are taken in twos. */
SPG_INLINE int NAME(rows_to_take)(int left) {
  return left <= HEIGHT * LANES ? left : left <= 4 * LANES ? 2 * LANES : HEIGHT * LANES;
}

/* For up to COLUMNS columns of C, and any number of rows. */
OUT_OF_LINE void NAME(subtract_from_columns)(int rows, int columns, PACK a, const T *b_row, BLOCK c,
                                             bool overwrites) {
  TARGET target = {c.values, LANES, c.leading, 0, smaller(columns, COLUMNS), overwrites};
  for (int row = 0; row < rows; row += target.rows) {
    target.values = c.values + row;
    target.rows = NAME(rows_to_take)(rows - row);
    for (int j = 0; j < target.columns && a.width >= 32; j++)
      for (int i = 0; i < target.rows + LANES - 1; i += 64 / (int)sizeof(T))
        __builtin_prefetch(target.values + j * c.leading + smaller(i, target.rows - 1), 1, 2);
    NAME(subtract_block)(a.width, (PACK){NAME(sliver)(a, row), a.width}, b_row, &target);
  }
}

OUT_OF_LINE void NAME(pack_rows)(PACK to, const T *from, int64_t leading, int rows, int columns) {
  for (int j = 0; j < columns; j++)
    for (int row = 0; row < rows; row += LANES)
      NAME(sliver)(to, row)[j] = NAME(load)(from + j * leading + row, rows - row);
}

static void NAME(subtract_product)(int m, int n, int k, const void *a, int a_leading, const void *b,
                                   int b_leading, void *c, int c_leading) {
  enum { DEPTH = 64, ROWS = 4 * HEIGHT * LANES, B_ROWS = LANES > COLUMNS ? LANES : COLUMNS };
  _Alignas(64) V a_slivers[ROWS / LANES * DEPTH], b_slivers[B_ROWS / LANES * DEPTH];
  memset(b_slivers, 0, sizeof b_slivers);
  for (int64_t l = 0; l < k; l += DEPTH) {
    int depth = smaller(DEPTH, k - (int)l);
    PACK left = {a_slivers, depth}, right = {b_slivers, depth};
    for (int i = 0; i < m; i += ROWS) {
      int rows = smaller(ROWS, m - i);
      NAME(pack_rows)(left, (const T *)a + l * a_leading + i, a_leading, rows, depth);
      for (int j = 0; j < n; j += COLUMNS) {
        if (j % B_ROWS == 0)
          NAME(pack_rows)(right, (const T *)b + l * b_leading + j, b_leading,
                          smaller(B_ROWS, n - j), depth);
        BLOCK block = {(T *)c + (int64_t)j * c_leading + i, c_leading};
        NAME(subtract_from_columns)(rows, n - j, left, NAME(packed_row)(right, j % B_ROWS), block,
                                    false);
      }
    }
  }
}
