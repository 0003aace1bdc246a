/* The substitutions. Part of ldu_fronts.inc. They read a few columns at a time, each in order, and
 * use them for several vectors while they are in registers. */

enum { NAME(AT_ONCE) = 4 / PARTS }; /* vectors */

/* The job's vectors from a row of the front on: x for a pivot, and otherwise the sums. */
SPG_INLINE BLOCK NAME(vectors_at)(const spg_cpu_ldu_job *job, const spg_ldu_front *front,
                                  int32_t row) {
  if (row < front->pivots)
    return (BLOCK){(T *)job->x + front->first_pivot + row, job->layout->order};
  return (BLOCK){(T *)job->sums + front->first_row + (row - front->pivots), job->layout->row_count};
}

SPG_INLINE BLOCK NAME(moved)(BLOCK block, int64_t rows, int64_t columns) {
  return (BLOCK){block.values + rows + columns * block.leading, block.leading};
}

SPG_INLINE void NAME(subtract_from_register)(int vectors, int count, int n, const T *a,
                                             int64_t leading, BLOCK x, BLOCK y) {
  V sums[NAME(AT_ONCE)];
  UNROLLED_FOR (int v = 0; v < vectors; v++)
    sums[v] = NAME(load)(y.values + v * y.leading, count);
  for (int j = 0; j < n; j++) {
    V column = NAME(load)(a + j * leading, count);
    UNROLLED_FOR (int v = 0; v < vectors; v++)
      sums[v] -= NAME(scaled)(column, x.values[v * x.leading + j]);
  }
  UNROLLED_FOR (int v = 0; v < vectors; v++)
    NAME(store)(y.values + v * y.leading, sums[v], count);
}

SPG_INLINE void NAME(subtract_from_vectors)(int vectors, int m, int n, BLOCK a, BLOCK x, BLOCK y) {
  int i = 0;
  for (; vectors == 1 && i + LANES <= m; i += LANES)
    NAME(subtract_from_register)(vectors, LANES, n, a.values + i, a.leading, x,
                                 NAME(moved)(y, i, 0));
  for (; i < m; i += LANES)
    NAME(subtract_from_register)(vectors, m - i, n, a.values + i, a.leading, x,
                                 NAME(moved)(y, i, 0));
}

/* y -= a x for `count` vectors, where a is m by n. */
OUT_OF_LINE void NAME(subtract_times)(int m, int n, BLOCK a, BLOCK x, BLOCK y, int64_t count) {
  enum { STREAMS = 8 };
  for (int j = 0; j < n; j += STREAMS) {
    BLOCK some = NAME(moved)(a, 0, j);
    int64_t v = 0;
    for (; v + NAME(AT_ONCE) <= count; v += NAME(AT_ONCE))
      NAME(subtract_from_vectors)(NAME(AT_ONCE), m, smaller(STREAMS, n - j), some,
                                  NAME(moved)(x, j, v), NAME(moved)(y, 0, v));
    for (; v < count; v++)
      NAME(subtract_from_vectors)(1, m, smaller(STREAMS, n - j), some, NAME(moved)(x, j, v),
                                  NAME(moved)(y, 0, v));
  }
}

/* For up to four columns. Beyond the last, that one is worked on again. The parts of conj(a) y are
 * the sums of a's parts times those of y and of -i y; and a y is the conjugate of conj(a) conj(y).
 */
SPG_INLINE void NAME(subtract_four_dots)(int vectors, bool conjugate, int m, int n, BLOCK a,
                                         BLOCK y, BLOCK x) {
  enum { N = 4 };
  V sums[N][NAME(AT_ONCE)][PARTS];
  const T *columns[N];
  UNROLLED_FOR (int j = 0; j < N; j++) {
    columns[j] = a.values + smaller(j, n - 1) * a.leading;
    UNROLLED_FOR (int v = 0; v < vectors; v++)
      UNROLLED_FOR (int part = 0; part < PARTS; part++)
        sums[j][v][part] = (V){0};
  }
  for (int i = 0; i < m; i += LANES)
    UNROLLED_FOR (int v = 0; v < vectors; v++) {
      V values = NAME(conjugates_if)(!conjugate, NAME(load)(y.values + v * y.leading + i, m - i));
      UNROLLED_FOR (int j = 0; j < N; j++) {
        V column = NAME(load)(columns[j] + i, m - i);
        sums[j][v][0] += column * values;
#if PARTS == 2
        sums[j][v][1] -= column * NAME(times_i)(values);
#endif
      }
    }
  for (int j = 0; j < smaller(n, N); j++)
    for (int v = 0; v < vectors; v++)
      x.values[v * x.leading + j] -= NAME(conjugate_if)(
          !conjugate, MAKE(NAME(sum_of)(sums[j][v][0]), NAME(sum_of)(sums[j][v][PARTS - 1])));
}

/* x -= a^T y, or a^H y, for `count` vectors, where a is m by n. */
OUT_OF_LINE void NAME(subtract_transpose_times)(bool conjugate, int m, int n, BLOCK a, BLOCK y,
                                                BLOCK x, int64_t count) {
  for (int j = 0; j < n && m > 0; j += 4) {
    BLOCK some = NAME(moved)(a, 0, j);
    int64_t v = 0;
    for (; v + NAME(AT_ONCE) <= count; v += NAME(AT_ONCE))
      NAME(subtract_four_dots)(NAME(AT_ONCE), conjugate, m, n - j, some, NAME(moved)(y, 0, v),
                               NAME(moved)(x, j, v));
    for (; v < count; v++)
      NAME(subtract_four_dots)(1, conjugate, m, n - j, some, NAME(moved)(y, 0, v),
                               NAME(moved)(x, j, v));
  }
}

/* Overwrites x with the solution of [a b; c d] x = x. */
OUT_OF_LINE void NAME(solve_pair)(T a, T b, T c, T d, T *x) {
  T scale = NAME(reciprocal)(NAME(times)(a, d) - NAME(times)(b, c)), first = x[0];
  x[0] = NAME(times)(scale, NAME(times)(d, first) - NAME(times)(b, x[1]));
  x[1] = NAME(times)(scale, NAME(times)(a, x[1]) - NAME(times)(c, first));
}

static void NAME(add_sums)(const spg_cpu_ldu_job *job, const spg_ldu_front *front) {
  const spg_ldu_layout *layout = job->layout;
  const spg_ldu_front *children = layout->fronts + front->first_child;
  int32_t pivots = front->pivots;
  for (int64_t v = 0; v < job->count; v++) {
    T *x = (T *)job->x + v * layout->order + front->first_pivot;
    T *all = (T *)job->sums + v * layout->row_count, *sums = all + front->first_row;
    for (int32_t i = 0; i < front->size - pivots; i++)
      sums[i] = 0;
    for (const spg_ldu_front *child = children; child < children + front->child_count; child++) {
      const int32_t *places = layout->relatives + child->first_row;
      const T *from = all + child->first_row;
      int32_t i = 0, count = child->size - child->pivots;
      for (; i < count && places[i] < pivots; i++)
        x[places[i]] += from[i];
      for (; i < count; i++)
        sums[places[i] - pivots] += from[i];
    }
  }
}

/* The solves with a tile take this many columns one by one, and then all the rows below them. */
enum { NAME(SMALL_TRIANGLE) = 8 };

static void NAME(solve_tile)(const spg_cpu_ldu_job *job, const spg_ldu_front *front, int32_t top) {
  int width = spg_cpu_strip_at(job->layout, front, top).end - top;
  const bool *pairs = pairs_at(job->layout, front, top);
  BLOCK tile = NAME(in_panel)(job, front, job->transposed, top, top);
  BLOCK all = NAME(vectors_at)(job, front, top);
  for (int first = 0, end; first < width; first = end) {
    end = smaller(first + NAME(SMALL_TRIANGLE), width);
    end += begins_pair(pairs, end - 1);
    for (int64_t v = 0; v < job->count; v++) {
      T *x = all.values + v * all.leading;
      for (int j = first; j < end; j++) {
        const T *column = tile.values + j * tile.leading, *next = column + tile.leading;
        bool paired = begins_pair(pairs, j);
        if (paired)
          NAME(solve_pair)(column[j], next[j], column[j + 1], next[j + 1], x + j);
        T unknown = x[j];
        for (int i = j + 1 + paired; i < end; i++)
          x[i] -= NAME(times)(column[i], unknown);
      }
    }
    if (end < width)
      NAME(subtract_times)(width - end, end - first, NAME(moved)(tile, end, first),
                           NAME(moved)(all, first, 0), NAME(moved)(all, end, 0), job->count);
  }
}

static void NAME(subtract_columns)(const spg_cpu_ldu_job *job, const spg_ldu_front *front,
                                   int32_t top, spg_cpu_range rows) {
  NAME(subtract_times)(rows.end - rows.first, spg_cpu_strip_at(job->layout, front, top).end - top,
                       NAME(in_panel)(job, front, job->transposed, rows.first, top),
                       NAME(vectors_at)(job, front, top), NAME(vectors_at)(job, front, rows.first),
                       job->count);
}

static void NAME(divide_and_gather)(const spg_cpu_ldu_job *job, const spg_ldu_front *front) {
  const spg_ldu_layout *layout = job->layout;
  const int32_t *rows = layout->rows + front->first_row;
  for (int32_t j = front->first_pivot; j < front->first_pivot + front->pivots; j++) {
    T reciprocal = NAME(reciprocal)(((const T *)job->pivots)[j]), *x = (T *)job->x + j;
    for (int64_t v = 0; v < job->count; v++)
      x[v * layout->order] = NAME(times)(x[v * layout->order], reciprocal);
  }
  for (int64_t v = 0; v < job->count; v++) {
    const T *x = (const T *)job->x + v * layout->order;
    T *sums = (T *)job->sums + v * layout->row_count + front->first_row;
    for (int32_t i = 0; i < front->size - front->pivots; i++)
      sums[i] = x[rows[i]];
  }
}

static void NAME(subtract_dots)(const spg_cpu_ldu_job *job, const spg_ldu_front *front,
                                spg_cpu_range rows, spg_cpu_range columns) {
  NAME(subtract_transpose_times)(
      job->layout->symmetry == SPG_LDU_HERMITIAN, rows.end - rows.first,
      columns.end - columns.first,
      NAME(in_panel)(job, front, spg_cpu_back_side(job), rows.first, columns.first),
      NAME(vectors_at)(job, front, rows.first), NAME(vectors_at)(job, front, columns.first),
      job->count);
}

static void NAME(solve_tile_back)(const spg_cpu_ldu_job *job, const spg_ldu_front *front,
                                  int32_t top) {
  int width = spg_cpu_strip_at(job->layout, front, top).end - top;
  const bool *pairs = pairs_at(job->layout, front, top);
  bool hermitian = job->layout->symmetry == SPG_LDU_HERMITIAN;
  BLOCK tile = NAME(in_panel)(job, front, spg_cpu_back_side(job), top, top);
  BLOCK all = NAME(vectors_at)(job, front, top);
  for (int end = width, first; end > 0; end = first) {
    first = end - smaller(NAME(SMALL_TRIANGLE), end);
    first -= ends_pair(pairs, first);
    if (end < width)
      NAME(subtract_transpose_times)(hermitian, width - end, end - first,
                                     NAME(moved)(tile, end, first), NAME(moved)(all, end, 0),
                                     NAME(moved)(all, first, 0), job->count);
    for (int64_t v = 0; v < job->count; v++) {
      T *x = all.values + v * all.leading;
      for (int j = end - 1; j >= first; j--) {
        const T *column = tile.values + j * tile.leading, *next = column + tile.leading;
        bool paired = begins_pair(pairs, j);
        T unknown = x[j];
        for (int i = end - 1; i > j + paired; i--)
          unknown -= NAME(times)(NAME(conjugate_if)(hermitian, column[i]), x[i]);
        x[j] = unknown;
        if (paired)
          NAME(solve_pair)(NAME(conjugate_if)(hermitian, column[j]),
                           NAME(conjugate_if)(hermitian, column[j + 1]),
                           NAME(conjugate_if)(hermitian, next[j]),
                           NAME(conjugate_if)(hermitian, next[j + 1]), x + j);
      }
    }
  }
}
