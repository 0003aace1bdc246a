/* Small fronts, a reflector at a time. Part of qr_fronts.inc.
 *
 * Their columns are too short for dots to fill the registers. So each strip is turned into rows in
 * the thread's workspace, where a reflector meets all its columns at once, and only in the rows
 * that the staircase reaches. Of T, only the diagonal is made. */

_Static_assert(sizeof(T) * SPG_SMALL_FRONT_ROWS * SPG_STRIP <= SPG_CPU_WORKSPACE_BYTES,
               "a strip fits in a thread's workspace");

/* I - tau v v^H. Element 0 of v counts as 1. */
typedef struct {
  const T *v;
  T tau;
  int length;
} NAME(reflector);

/* For `count` registers in each of the rows from `head` on. */
SPG_INLINE void NAME(reflect_registers)(int count, NAME(reflector) h, T *head) {
  NAME(lanes) w[8];
  for (int k = 0; k < count; k++)
    w[k] = LANES_AT(head + k * LANES);
  for (int i = 1; i < h.length; i++)
    for (int k = 0; k < count; k++)
      w[k] += LANES_TIMES(LANES_AT(head + i * SPG_STRIP + k * LANES), CONJUGATE(h.v[i]));
  for (int k = 0; k < count; k++) {
    w[k] = LANES_TIMES(w[k], CONJUGATE(h.tau));
    LANES_AT(head + k * LANES) -= w[k];
  }
  for (int i = 1; i < h.length; i++) {
    T element = h.v[i];
    for (int k = 0; k < count; k++)
      LANES_AT(head + i * SPG_STRIP + k * LANES) -= LANES_TIMES(w[k], element);
  }
}

/* Applies the adjoint to the columns from `first` to `end`, and to any that share their registers.
 */
static inline void NAME(reflect_rows)(NAME(reflector) h, T *head, int first, int end) {
  enum { MOST = 8 };
  if (h.tau == 0)
    return;
  for (int j = first - first % LANES; j < end; j += MOST * LANES) {
    int count = (int)spg_min((end - j - 1) / LANES + 1, MOST);
#pragma GCC unroll 8 /* so that each count has its own code */
    for (int fixed = 1; fixed <= MOST; fixed++)
      if (fixed == count)
        NAME(reflect_registers)(fixed, h, head + j);
  }
}

/* Also gives the end of each column's entries, or of an earlier column's if that is lower. */
static void NAME(turn_into_rows)(const T *columns, int height, int width, int end, T *rows,
                                 int *ends) {
  memset(rows, 0, sizeof(T) * SPG_STRIP * height);
  for (int j = 0; j < width; j++, columns += height) {
    int last = height;
    while (last > end && columns[last - 1] == 0)
      last--;
    ends[j] = end = last;
    for (int i = 0; i < end; i++)
      rows[i * SPG_STRIP + j] = columns[i];
  }
}

/* Adds the strip's reflectors to those of the front, each at the row that it takes. */
static void NAME(factorize_small_strip)(const spg_cpu_qr_job *job, const spg_front *front, int s,
                                        T *rows, NAME(reflector) * reflectors, int *end) {
  spg_strip *strip = &job->stage.strips[front->first_strip + s];
  int height = strip->height, width = spg_strip_width(front, s), ends[SPG_STRIP];
  int row = s ? spg_rows_taken(strip - 1, SPG_STRIP) : 0, top = row,
      t_step = spg_t_size(front, s) + 1;
  T *column = (T *)job->workspace + strip->place, *t = column + height * width;
  uint32_t live = 0;
  NAME(turn_into_rows)(column, height, width, *end, rows, ends);
  for (int i = 0; i < top; i++)
    NAME(reflect_rows)(reflectors[i], rows + i * SPG_STRIP, 0, width);
  for (int j = 0; j < width; j++, column += height) {
    *end = (int)spg_min(spg_max(ends[j], row + 1), height);
    REAL tail = 0;
    for (int i = 0; i <= row && i < height; i++)
      column[i] = rows[i * SPG_STRIP + j];
    for (int i = row + 1; i < *end; i++) {
      column[i] = rows[i * SPG_STRIP + j];
      tail += __real__ NAME(times)(CONJUGATE(column[i]), column[i]);
    }
    NAME(reflector) h = {column + row, .length = *end - row};
    double tolerance = s * SPG_STRIP + j < front->pivots ? job->tolerance : -1;
    if (h.length == 0 || !NAME(make_reflector)(column + row, h.length, tail, tolerance, &h.tau))
      continue;
    live |= 1U << j;
    t[(row - top) * t_step] = h.tau;
    NAME(reflect_rows)(h, rows + row * SPG_STRIP, j + 1, width);
    reflectors[row++] = h;
  }
  strip->top = top;
  strip->live = live;
}

static void NAME(factorize_small)(const spg_cpu_qr_job *job, const spg_front *front, void *spare) {
  NAME(reflector) reflectors[SPG_SMALL_FRONT_ROWS];
  for (int s = 0, end = 0; s < spg_strip_count(front); s++)
    NAME(factorize_small_strip)(job, front, s, spare, reflectors, &end);
}

/* x -= tau v v^H x, where v's first element counts as 1. The registers are counted from the last
 * element, so that each load matches a store of the reflector before. */
static inline void NAME(reflect_vector)(const T *v, T tau, int length, T *x) {
  int loose = 1 + (length - 1) % LANES;
  NAME(lanes) sums = {0};
  T sum = x[0], parts[LANES];
  for (int i = 1; i < loose; i++)
    sum += NAME(times)(CONJUGATE(v[i]), x[i]);
  for (int i = loose; i < length; i += LANES)
    sums += LANES_TIMES(CONJUGATE(LANES_AT(v + i)), LANES_AT(x + i));
  memcpy(parts, &sums, sizeof parts);
  for (int half = LANES / 2; half > 0; half /= 2)
    for (int lane = 0; lane < half; lane++)
      parts[lane] += parts[lane + half];
  T multiplier = NAME(times)(tau, sum + parts[0]);
  x[0] -= multiplier;
  for (int i = 1; i < loose; i++)
    x[i] -= NAME(times)(multiplier, v[i]);
  for (int i = loose; i < length; i += LANES)
    LANES_AT(x + i) -= LANES_TIMES(LANES_AT(v + i), multiplier);
}

static void NAME(reflect_small)(const spg_cpu_qr_job *job, const spg_front *front, bool adjoint,
                                T *by_row) {
  const int32_t *slots = job->stage.slots + front->first_row;
  T x[SPG_SMALL_FRONT_ROWS];
  for (int i = 0; i < front->rows; i++)
    x[i] = by_row[slots[i]];
  for (int s = 0, strips = spg_strip_count(front); s < strips; s++) {
    const spg_strip *strip =
        &job->stage.strips[front->first_strip + (adjoint ? s : strips - 1 - s)];
    int height = strip->height - strip->top;
    for (int k = 0, count = spg_live_count(strip); k < count; k++) {
      int l = adjoint ? k : count - 1 - k;
      const T *v = (const T *)job->stage.factors + strip->q_place + l * (height + 1);
      if (*v != 0)
        NAME(reflect_vector)(v, adjoint ? CONJUGATE(*v) : *v, height - l, x + strip->top + l);
    }
  }
  for (int i = 0; i < front->rows; i++)
    by_row[slots[i]] = x[i];
}
