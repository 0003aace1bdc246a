/* The two matrix products of a block reflector. Part of qr_fronts.inc.
 *
 * BLAS takes the large ones. A call to OpenBLAS takes a lock that all threads share, so the many
 * small ones are done here, as are all if `gemm` is NULL. */

enum { NAME(LEAST_FOR_BLAS) = SPG_STRIP * SPG_STRIP * NAME(TILE) }; /* multiplications */

#if PARTS == 2
typedef T NAME(lanes);
#define LANES_TIMES NAME(times)
#else
typedef T NAME(lanes) __attribute__((vector_size(WIDE_BYTES), aligned(sizeof(T)), may_alias));
#define LANES_TIMES(a, b) ((a) * (b))
#endif
#define LANES ((int)(sizeof(NAME(lanes)) / sizeof(T)))
#define LANES_AT(address) (*(NAME(lanes) *)(address))

typedef struct {
  T *values;
  int leading;
} NAME(block);

static inline T *NAME(column)(NAME(block) block, int j) {
  return block.values + (int64_t)j * block.leading;
}

/* For up to 4 columns of a, and up to `width` of b, which is 1 or 2. Beyond the last, that one is
 * worked on again. */
SPG_INLINE void NAME(add_some_dots)(int width, int m, int n, int k, NAME(block) a, NAME(block) b,
                                    NAME(block) c) {
  enum { M = 4, N = 2 };
  const T *left[M], *right[N] = {b.values, NAME(column)(b, n > 1)};
  NAME(lanes) sums[N][M] = {0};
  int whole = k - k % LANES;
  for (int i = 0; i < M; i++)
    left[i] = NAME(column)(a, i < m ? i : m - 1);
  for (int l = 0; l < whole; l += LANES)
    for (int j = 0; j < width; j++)
      for (int i = 0; i < M; i++)
        sums[j][i] += LANES_TIMES(CONJUGATE(LANES_AT(left[i] + l)), LANES_AT(right[j] + l));
  T parts[N][M][LANES], totals[N][M] = {0};
  memcpy(parts, sums, sizeof parts);
  for (int j = 0; j < width; j++)
    for (int i = 0; i < M; i++)
      for (int lane = 0; lane < LANES; lane++)
        totals[j][i] += parts[j][i][lane];
  for (int l = whole; l < k; l++)
    for (int j = 0; j < width; j++)
      for (int i = 0; i < M; i++)
        totals[j][i] += NAME(times)(CONJUGATE(left[i][l]), right[j][l]);
  for (int j = 0; j < width && j < n; j++)
    for (int i = 0; i < M && i < m; i++)
      NAME(column)(c, j)[i] += totals[j][i];
}

/* c += a^H b, where c is m by n. */
static void NAME(add_adjoint_product)(spg_gemm_fn *gemm, int m, int n, int k, NAME(block) a,
                                      NAME(block) b, NAME(block) c) {
  if (gemm && m * n * k >= NAME(LEAST_FOR_BLAS)) {
    gemm("C", "N", &m, &n, &k, &(T){1}, a.values, &a.leading, b.values, &b.leading, &(T){1},
         c.values, &c.leading, 1, 1);
    return;
  }
  for (int i = 0; i < m; i += 4)
    for (int j = 0; j < n; j += 2)
      NAME(add_some_dots)(2, m - i, n - j, k, (NAME(block)){NAME(column)(a, i), a.leading},
                          (NAME(block)){NAME(column)(b, j), b.leading},
                          (NAME(block)){NAME(column)(c, j) + i, c.leading});
}

/* For `height` registers of rows from `row` on, and up to 4 columns. */
SPG_INLINE void NAME(subtract_some)(int height, int row, int n, int k, NAME(block) a, NAME(block) b,
                                    NAME(block) c) {
  enum { MOST = 2, N = 4 };
  const T *right[N];
  NAME(lanes) sums[N][MOST] = {0};
  for (int j = 0; j < N; j++)
    right[j] = NAME(column)(b, j < n ? j : n - 1);
  for (int l = 0; l < k; l++)
    for (int j = 0; j < N; j++)
      for (int i = 0; i < height; i++)
        sums[j][i] += LANES_TIMES(LANES_AT(NAME(column)(a, l) + row + i * LANES), right[j][l]);
  for (int j = 0; j < N; j++)
    for (int i = 0; i < height && j < n; i++)
      LANES_AT(NAME(column)(c, j) + row + i * LANES) -= sums[j][i];
}

static inline void NAME(subtract_from_row)(int row, int n, int k, NAME(block) a, NAME(block) b,
                                           NAME(block) c) {
  enum { N = 4 };
  T sums[N] = {0};
  for (int l = 0; l < k; l++)
    for (int j = 0; j < N; j++)
      sums[j] += NAME(times)(NAME(column)(a, l)[row], NAME(column)(b, j < n ? j : n - 1)[l]);
  for (int j = 0; j < N && j < n; j++)
    NAME(column)(c, j)[row] -= sums[j];
}

/* c -= a b, where c is m by n. */
static void NAME(subtract_matrix_product)(spg_gemm_fn *gemm, int m, int n, int k, NAME(block) a,
                                          NAME(block) b, NAME(block) c) {
  if (gemm && m * n * k >= NAME(LEAST_FOR_BLAS)) {
    gemm("N", "N", &m, &n, &k, &(T){-1}, a.values, &a.leading, b.values, &b.leading, &(T){1},
         c.values, &c.leading, 1, 1);
    return;
  }
  for (int j = 0; j < n; j += 4) {
    NAME(block) some_b = {NAME(column)(b, j), b.leading}, some_c = {NAME(column)(c, j), c.leading};
    int row = 0;
    for (; row + 2 * LANES <= m; row += 2 * LANES)
      NAME(subtract_some)(2, row, n - j, k, a, some_b, some_c);
    for (; row + LANES <= m; row += LANES)
      NAME(subtract_some)(1, row, n - j, k, a, some_b, some_c);
    for (; row < m; row++)
      NAME(subtract_from_row)(row, n - j, k, a, some_b, some_c);
  }
}
