/* A front's Q and R applied to one vector. Part of qr_fronts.inc. */

enum { NAME(RUN) = 256 }; /* elements of the vector that are gathered at a time */

static T *NAME(by_row)(const spg_cpu_qr_job *job, int64_t vector) {
  return (T *)spg_data(job->vectors->by_row) + vector * job->vectors->rows;
}

static T *NAME(by_column)(const spg_cpu_qr_job *job, int64_t vector) {
  return (T *)spg_data(job->vectors->by_column) + vector * job->vectors->cols;
}

/* sums += M^H x[slots], for M with `cols` columns. */
static void NAME(add_dots)(const T *m, int leading, int rows, int cols, const T *x,
                           const int32_t *slots, T *sums) {
  T run[NAME(RUN)];
  for (int first = 0; first < rows; first += NAME(RUN)) {
    int count = (int)spg_min(rows - first, NAME(RUN));
    for (int i = 0; i < count; i++)
      run[i] = x[slots[first + i]];
    for (int j = 0; j < cols; j += 4)
      NAME(add_some_dots)(1, cols - j, 1, count,
                          (NAME(block)){(T *)m + (int64_t)j * leading + first, leading},
                          (NAME(block)){run}, (NAME(block)){sums + j});
  }
}

/* As subtract_multiple, for four columns in one pass over y. */
static inline void NAME(subtract_four)(T *restrict y, const T *restrict w, const T *restrict m,
                                       int64_t leading, int count) {
  for (int i = 0; i < count; i++)
    for (int j = 0; j < 4; j++)
      y[i] -= NAME(times)(w[j], m[j * leading + i]);
}

/* x[slots] -= M w */
static void NAME(subtract_product)(const T *m, int leading, int rows, int cols, const T *w,
                                   const int32_t *slots, T *x) {
  T run[NAME(RUN)];
  for (int first = 0; first < rows; first += NAME(RUN)) {
    int count = (int)spg_min(rows - first, NAME(RUN));
    for (int i = 0; i < count; i++)
      run[i] = x[slots[first + i]];
    int j = 0;
    for (; j + 4 <= cols; j += 4)
      NAME(subtract_four)(run, w + j, m + (int64_t)j * leading + first, leading, count);
    for (; j < cols; j++)
      NAME(subtract_multiple)(run, w[j], m + (int64_t)j * leading + first, count);
    for (int i = 0; i < count; i++)
      x[slots[first + i]] = run[i];
  }
}

static void NAME(reflect_strip)(const spg_cpu_qr_job *job, const spg_front *front, int s,
                                bool adjoint, int64_t vector) {
  const spg_strip *strip = &job->stage.strips[front->first_strip + s];
  int k = spg_live_count(strip), height = strip->height - strip->top;
  if (k == 0)
    return;
  const int32_t *slots = job->stage.slots + front->first_row + strip->top;
  const T *q = (const T *)job->stage.factors + strip->q_place;
  T *x = NAME(by_row)(job, vector), head[SPG_STRIP], w[SPG_STRIP], z[SPG_STRIP];
  for (int l = 0; l < k; l++)
    head[l] = x[slots[l]];
  for (int l = 0; l < k; l++)
    w[l] = head[l] + NAME(dot)(q + (int64_t)l * height + l + 1, head + l + 1, k - l - 1);
  NAME(add_dots)(q + k, height, height - k, k, x, slots + k, w);
  for (int l = 0; l < k; l++) {
    z[l] = adjoint ? NAME(dot)(q + (int64_t)l * height, w, l + 1) : 0;
    if (!adjoint)
      NAME(subtract_multiple)(z, -w[l], q + (int64_t)l * height, l + 1);
  }
  for (int l = 0; l < k; l++) {
    x[slots[l]] = head[l] - z[l];
    NAME(subtract_multiple)(head + l + 1, z[l], q + (int64_t)l * height + l + 1, k - l - 1);
  }
  NAME(subtract_product)(q + k, height, height - k, k, z, slots + k, x);
}

static void NAME(reflect)(const spg_cpu_qr_job *job, const spg_front *front, int64_t vector) {
  if (spg_is_small_front(front))
    NAME(reflect_small)(job, front, false, NAME(by_row)(job, vector));
  else
    for (int s = spg_strip_count(front) - 1; s >= 0; s--)
      NAME(reflect_strip)(job, front, s, false, vector);
}

static void NAME(reflect_adjoint)(const spg_cpu_qr_job *job, const spg_front *front,
                                  int64_t vector) {
  if (spg_is_small_front(front))
    NAME(reflect_small)(job, front, true, NAME(by_row)(job, vector));
  else
    for (int s = 0; s < spg_strip_count(front); s++)
      NAME(reflect_strip)(job, front, s, true, vector);
}

/* Most strips of R have only a few rows. For `count` of those, y[slots] -= R x[columns]. */
SPG_INLINE void NAME(subtract_few)(int count, NAME(block) r, int cols, const T *x,
                                   const int32_t *columns, const int32_t *slots, T *y) {
  T sums[8] = {0};
  for (int j = 0; j < cols; j++)
    for (int i = 0; i < count; i++)
      sums[i] += NAME(times)(NAME(column)(r, j)[i], x[columns[j]]);
  for (int i = 0; i < count; i++)
    y[slots[i]] -= sums[i];
}

static void NAME(subtract_known)(NAME(block) r, int rows, int cols, const T *x,
                                 const int32_t *columns, const int32_t *slots, T *y) {
  if (rows > 2 * SPG_STRIP) {
    T known[SPG_STRIP];
    for (int j = 0; j < cols; j++)
      known[j] = x[columns[j]];
    NAME(subtract_product)(r.values, r.leading, rows, cols, known, slots, y);
    return;
  }
  for (int count; rows > 0; rows -= count, r.values += count, slots += count)
    if (rows >= 8)
      NAME(subtract_few)(count = 8, r, cols, x, columns, slots, y);
    else if (rows >= 4)
      NAME(subtract_few)(count = 4, r, cols, x, columns, slots, y);
    else if (rows == 3)
      NAME(subtract_few)(count = 3, r, cols, x, columns, slots, y);
    else if (rows == 2)
      NAME(subtract_few)(count = 2, r, cols, x, columns, slots, y);
    else
      NAME(subtract_few)(count = 1, r, cols, x, columns, slots, y);
}

/* Solves for the first `pivots` columns of a strip, whose own rows of R begin at `r`. */
static void NAME(solve_pivots)(const spg_strip *strip, NAME(block) r, int pivots, const T *y,
                               const int32_t *slots, const int32_t *columns, T *x) {
  T rest[SPG_STRIP];
  int above = spg_rows_taken(strip, pivots) - strip->top;
  for (int i = 0; i < above; i++)
    rest[i] = y[slots[i]];
  for (int j = pivots - 1; j >= 0; j--) {
    x[columns[j]] = 0;
    if (!spg_is_live(strip, j))
      continue;
    above--;
    x[columns[j]] = rest[above] / NAME(column)(r, j)[above];
    NAME(subtract_multiple)(rest, x[columns[j]], NAME(column)(r, j), above);
  }
}

static void NAME(solve_r)(const spg_cpu_qr_job *job, const spg_front *front, int64_t vector) {
  T *x = NAME(by_column)(job, vector);
  const int32_t *columns = job->stage.columns + front->first_column;
  if (front->rank == 0) {
    for (int j = 0; j < front->pivots; j++)
      x[columns[j]] = 0;
    return;
  }
  const int32_t *slots = job->stage.slots + front->first_row;
  T *y = NAME(by_row)(job, vector);
  for (int s = spg_strip_count(front) - 1; s >= 0; s--) {
    const spg_strip *strip = &job->stage.strips[front->first_strip + s];
    const int32_t *own = columns + s * SPG_STRIP;
    int width = spg_strip_width(front, s), top = strip->top;
    int pivots = (int)spg_max(spg_min(front->pivots - s * SPG_STRIP, width), 0);
    NAME(block) r = {(T *)job->stage.factors + strip->r_place, spg_r_height(front, strip)};
    if (pivots < width)
      NAME(subtract_known)((NAME(block)){NAME(column)(r, pivots), r.leading}, r.leading,
                           width - pivots, x, own + pivots, slots, y);
    if (pivots == 0)
      continue;
    NAME(solve_pivots)(strip, (NAME(block)){r.values + top, r.leading}, pivots, y, slots + top, own,
                       x);
    NAME(subtract_known)(r, top, pivots, x, own, slots, y);
  }
}

static void NAME(add_children)(const spg_cpu_qr_job *job, const spg_front *front, int64_t vector,
                               T *sums) {
  memset(sums, 0, (size_t)front->cols * sizeof *sums);
  for (int32_t next = front->child; next >= 0; next = job->other.fronts[next].sibling) {
    const spg_front *child = &job->other.fronts[next];
    const T *theirs = (const T *)spg_data(job->vectors->child_sums) +
                      vector * job->other.column_count + child->first_column;
    for (int32_t j = child->pivots; j < child->cols; j++)
      sums[job->other.relatives[child->first_column + j]] += theirs[j];
  }
}

/* For `count` rows, sums += R^H y[slots]. */
SPG_INLINE void NAME(add_few)(int count, NAME(block) r, int cols, const T *y, const int32_t *slots,
                              T *restrict sums) {
  T known[4];
  for (int i = 0; i < count; i++)
    known[i] = y[slots[i]];
  for (int j = 0; j < cols; j++)
    for (int i = 0; i < count; i++)
      sums[j] += NAME(times)(CONJUGATE(NAME(column)(r, j)[i]), known[i]);
}

static void NAME(add_known)(NAME(block) r, int rows, int cols, const T *y, const int32_t *slots,
                            T *sums) {
  if (rows >= SPG_STRIP / 2) {
    NAME(add_dots)(r.values, r.leading, rows, cols, y, slots, sums);
    return;
  }
  for (int count; rows > 0; rows -= count, r.values += count, slots += count)
    if (rows >= 4)
      NAME(add_few)(count = 4, r, cols, y, slots, sums);
    else if (rows >= 2)
      NAME(add_few)(count = 2, r, cols, y, slots, sums);
    else
      NAME(add_few)(count = 1, r, cols, y, slots, sums);
}

/* As solve_pivots, with R^H. `sums` has what the earlier rows add to each column. */
static void NAME(solve_pivots_adjoint)(const spg_strip *strip, NAME(block) r, int pivots,
                                       const T *b, const int32_t *columns, const T *sums,
                                       const int32_t *slots, T *y) {
  T fresh[SPG_STRIP];
  for (int j = 0, found = 0; j < pivots; j++) {
    if (!spg_is_live(strip, j))
      continue;
    const T *column = NAME(column)(r, j);
    T sum = sums[j];
    for (int i = 0; i < found; i++)
      sum += NAME(times)(CONJUGATE(column[i]), fresh[i]);
    y[slots[found]] = fresh[found] = (b[columns[j]] - sum) / CONJUGATE(column[found]);
    found++;
  }
}

static void NAME(solve_r_adjoint)(const spg_cpu_qr_job *job, const spg_front *front,
                                  int64_t vector) {
  T *sums =
      (T *)spg_data(job->vectors->sums) + vector * job->stage.column_count + front->first_column;
  NAME(add_children)(job, front, vector, sums);
  for (int s = 0; s < spg_strip_count(front) && front->rank > 0; s++, sums += SPG_STRIP) {
    const spg_strip *strip = &job->stage.strips[front->first_strip + s];
    const int32_t *columns = job->stage.columns + front->first_column + s * SPG_STRIP;
    const int32_t *slots = job->stage.slots + front->first_row;
    int width = spg_strip_width(front, s), top = strip->top;
    int pivots = (int)spg_max(spg_min(front->pivots - s * SPG_STRIP, width), 0);
    NAME(block) r = {(T *)job->stage.factors + strip->r_place, spg_r_height(front, strip)};
    T *y = NAME(by_row)(job, vector);
    if (pivots > 0) {
      NAME(add_known)(r, top, pivots, y, slots, sums);
      NAME(solve_pivots_adjoint)(strip, (NAME(block)){r.values + top, r.leading}, pivots,
                                 NAME(by_column)(job, vector), columns, sums, slots + top, y);
    }
    if (pivots < width)
      NAME(add_known)((NAME(block)){NAME(column)(r, pivots), r.leading}, r.leading, width - pivots,
                      y, slots, sums + pivots);
  }
}
