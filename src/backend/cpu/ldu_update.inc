/* The update of a front by one of its strips, and by its children. Part of ldu_fronts.inc. The two
 * sides of an unsymmetric front are treated alike, as lower triangles. */

/* The strip's rows of L D stay in the second-level cache, and a sliver of L in the first. */
static void NAME(update_side)(const spg_cpu_ldu_job *job, const spg_ldu_front *front,
                              const STRIP *s, int side, spg_cpu_range rows, spg_cpu_range columns,
                              bool overwrites) {
  PACK scaled = s->below_scaled[side];
  for (int32_t j = columns.first; j < columns.end && j < rows.end; j += COLUMNS) {
    int32_t row = j > rows.first ? rows.first + ((j - rows.first) & -LANES) : rows.first;
    PACK a = {NAME(sliver)(scaled, NAME(packed_place)(s, front, row)), s->width};
    NAME(subtract_from_columns)(rows.end - row, columns.end - j, a,
                                NAME(packed_row)(s->below[!side], NAME(packed_place)(s, front, j)),
                                NAME(in_front)(job, front, side, row, j), overwrites);
  }
}

/* The products are so small that BLAS runs each on the calling thread. Every tile of a front is cut
 * in the same places, however the rows are shared out. */
static void NAME(update_side_by_blas)(const spg_cpu_ldu_job *job, const spg_ldu_front *front,
                                      const STRIP *s, int side, spg_cpu_range rows,
                                      spg_cpu_range columns, bool overwrites) {
  enum { M = PARTS == 1 ? 128 : 32, N = SPG_CPU_MOST_LANES, K = 128 / PARTS };
  T b[K][N];
  for (int32_t j = columns.first; j < columns.end && j < rows.end; j += N)
    for (int l = 0; l < s->width; l += K) {
      int n = smaller(N, columns.end - j), k = smaller(K, s->width - l);
      for (int c = 0; c < n; c++) {
        const T *row =
            NAME(packed_row)(s->below_scaled[!side], NAME(packed_place)(s, front, j + c));
        for (int i = 0; i < k; i++)
          b[i][c] = NAME(conjugate_if)(s->hermitian, row[(l + i) * LANES]);
      }
      for (int32_t first = rows.first; first < rows.end; first += M) {
        int32_t row = first > j ? first : j;
        int m = smaller(first + M, rows.end) - row;
        if (m <= 0)
          continue;
        BLOCK a = NAME(in_panel)(job, front, side, row, s->end - s->width + l);
        BLOCK c = NAME(in_front)(job, front, side, row, j);
        job->gemm("N", "T", &m, &n, &k, &(T){-1}, a.values, &(int){(int)a.leading}, b, &(int){N},
                  &(T){!overwrites || l > 0}, c.values, &(int){(int)c.leading}, 1, 1);
      }
    }
}

static void NAME(update)(const spg_cpu_ldu_job *job, const spg_ldu_front *front, int32_t top,
                         spg_cpu_range rows, spg_cpu_range columns) {
  STRIP s;
  NAME(find_strip)(job, front, top, &s);
  bool overwrites = top == 0 && columns.first >= front->pivots;
  bool by_blas = WANTS_BLAS && job->gemm && spg_cpu_is_worth_blas(front);
  int32_t cached = by_blas ? 512 : 32 * LANES;
  for (int side = 0; side < s.sides; side++)
    for (int32_t row = rows.first; row < rows.end; row += cached) {
      spg_cpu_range some = {row, smaller(row + cached, rows.end)};
      if (by_blas)
        NAME(update_side_by_blas)(job, front, &s, side, some, columns, overwrites);
      else
        NAME(update_side)(job, front, &s, side, some, columns, overwrites);
    }
}

/* Adds four columns of a child, from row i on. They share the work on the rows' places, which
 * ascend, and in a large front mostly in runs. */
SPG_INLINE void NAME(add_four_columns)(T *const *to, const T *const *from, const int32_t *places,
                                       int i, int count) {
  T *a = to[0], *b = to[1], *c = to[2], *d = to[3];
  const T *p = from[0], *q = from[1], *r = from[2], *s = from[3];
  while (i < count) {
    int64_t place = places[i];
    if (i + LANES <= count && places[i + LANES - 1] - place == LANES - 1) {
      *(V *)(a + place) += *(const V *)(p + i);
      *(V *)(b + place) += *(const V *)(q + i);
      *(V *)(c + place) += *(const V *)(r + i);
      *(V *)(d + place) += *(const V *)(s + i);
      i += LANES;
    } else {
      a[place] += p[i];
      b[place] += q[i];
      c[place] += r[i];
      d[place] += s[i];
      i++;
    }
  }
}

/* Adds a child's columns from `first` up to `end`, four at a time where there are that many. */
OUT_OF_LINE void NAME(add_child)(const spg_cpu_ldu_job *job, const spg_ldu_front *front,
                                 const spg_ldu_front *child, int side, int first, int end) {
  const int32_t *places = job->layout->relatives + child->first_row;
  int count = child->size - child->pivots;
  for (int j = first; j < end; j += 4) {
    T *to[4];
    const T *from[4];
    int shared = j + 4 <= end ? j + 4 : count; /* the first row that all four add together */
    for (int c = 0; c < smaller(4, end - j); c++) {
      /* Both begin where row 0 would be, which is among the columns before. */
      to[c] = NAME(in_front)(job, front, side, places[j + c], places[j + c]).values - places[j + c];
      from[c] = NAME(in_update)(job, child, side, 0, j + c).values;
      for (int i = j + c; i < shared; i++)
        to[c][places[i]] += from[c][i];
    }
    if (shared < count)
      NAME(add_four_columns)(to, from, places, shared, count);
  }
}

static inline int NAME(count_below)(const int32_t *ascending, int count, int32_t limit) {
  int low = 0;
  for (; count > 1; count -= count / 2)
    low += ascending[low + count / 2 - 1] < limit ? count / 2 : 0;
  return low + (count > 0 && ascending[low] < limit);
}

static void NAME(extend_add)(const spg_cpu_ldu_job *job, const spg_ldu_front *front,
                             spg_cpu_range columns) {
  const spg_ldu_layout *layout = job->layout;
  for (int32_t c = 0; c < front->child_count; c++) {
    const spg_ldu_front *child = layout->fronts + front->first_child + c;
    const int32_t *places = layout->relatives + child->first_row;
    int count = child->size - child->pivots;
    int first = columns.first ? NAME(count_below)(places, count, columns.first) : 0;
    int end = columns.end < front->size ? NAME(count_below)(places, count, columns.end) : count;
    for (int side = 0; side < spg_side_count(layout->symmetry) && first < end; side++)
      NAME(add_child)(job, front, child, side, first, end);
  }
}
