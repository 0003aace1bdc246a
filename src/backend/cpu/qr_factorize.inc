/* Factorizing and packing a front's strips. Part of qr_fronts.inc. */

/* The reflectors that a strip has so far. */
typedef struct {
  spg_gemm_fn *gemm;
  T *columns, *t;
  int height, top, count, t_size;
  uint32_t live;
  T *spare;
} NAME(panel);

static NAME(panel)
    NAME(panel_of)(const spg_cpu_qr_job *job, const spg_front *front, int s, T *spare) {
  const spg_strip *strip = &job->stage.strips[front->first_strip + s];
  T *columns = (T *)job->workspace + strip->place;
  return (NAME(panel)){job->gemm,
                       columns,
                       columns + (int64_t)strip->height * spg_strip_width(front, s),
                       strip->height,
                       strip->top,
                       spg_live_count(strip),
                       spg_t_size(front, s),
                       strip->live,
                       spare};
}

/* Some rows of V from `first` on. They are copied if they hold R too, or dependent columns. */
static NAME(block) NAME(tile_of)(const NAME(panel) * p, int first, int *rows) {
  bool below_r = first >= p->top + p->count;
  *rows = (int)spg_min(p->height - first, below_r ? NAME(TILE) : SPG_STRIP);
  if (below_r && (p->live & (p->live + 1)) == 0)
    return (NAME(block)){p->columns + first, p->height};
  uint32_t rest = p->live;
  for (int l = 0; l < p->count; l++, rest &= rest - 1) {
    const T *from = p->columns + (int64_t)__builtin_ctz(rest) * p->height + first;
    T *to = p->spare + l * *rows;
    int diagonal = p->top + l - first;
    memcpy(to, from, (size_t)*rows * sizeof *to);
    if (diagonal >= 0) {
      memset(to, 0, (size_t)diagonal * sizeof *to);
      to[diagonal] = 1;
    }
  }
  return (NAME(block)){p->spare, *rows};
}

/* c = (I - V T V^H)^H c */
static void NAME(reflect_block)(const NAME(panel) * p, T *c, int leading, int cols) {
  T both[2][SPG_STRIP * SPG_STRIP];
  int k = p->count, rows;
  NAME(block) w = {both[0], k}, z = {both[1], k};
  if (k == 0)
    return;
  for (int i = 0; i < 2; i++)
    memset(both[i], 0, sizeof(T) * k * cols);
  for (int first = p->top; first < p->height; first += rows) {
    NAME(block) v = NAME(tile_of)(p, first, &rows);
    NAME(add_adjoint_product)(p->gemm, k, cols, rows, v, (NAME(block)){c + first, leading}, w);
  }
  NAME(add_adjoint_product)(p->gemm, k, cols, k, (NAME(block)){p->t, p->t_size}, w, z);
  for (int first = p->top; first < p->height; first += rows) {
    NAME(block) v = NAME(tile_of)(p, first, &rows);
    NAME(subtract_matrix_product)(p->gemm, rows, cols, k, v, z, (NAME(block)){c + first, leading});
  }
}

static void NAME(update_strip)(const spg_cpu_qr_job *job, const spg_front *front, int by, int s,
                               void *spare) {
  const spg_strip *strip = &job->stage.strips[front->first_strip + s];
  NAME(panel) panel = NAME(panel_of)(job, front, by, spare);
  NAME(reflect_block)(&panel, (T *)job->workspace + strip->place, strip->height,
                      spg_strip_width(front, s));
}

/* Completes T's columns from `known` on, whose diagonal is set. */
static void NAME(extend_t)(const NAME(panel) * p, int known, T *t) {
  T gram[SPG_STRIP * SPG_STRIP];
  int k = p->count, rows;
  if (k == known || k == 1)
    return;
  memset(gram, 0, sizeof(T) * k * (k - known));
  for (int first = p->top; first < p->height; first += rows) {
    NAME(block) v = NAME(tile_of)(p, first, &rows);
    NAME(block) fresh = {NAME(column)(v, known), v.leading};
    NAME(add_adjoint_product)(p->gemm, k, k - known, rows, v, fresh, (NAME(block)){gram, k});
  }
  for (int j = known; j < k; j++)
    for (int l = 0; l < j; l++)
      NAME(subtract_multiple)(t + j * p->t_size,
                              NAME(times)(t[j * p->t_size + j], gram[(j - known) * k + l]),
                              t + l * p->t_size, l + 1);
}

/* Turns x into R's diagonal and a reflector below it, unless its norm is at most `tolerance`.
 * `tail` is the sum of the squares after the first. */
static inline bool NAME(make_reflector)(T *x, int count, REAL tail, double tolerance, T *tau) {
  REAL square = tail + __real__ NAME(times)(CONJUGATE(x[0]), x[0]);
  REAL norm = (REAL)sqrt(square), negligible = (REAL)SPG_NEGLIGIBLE_SQUARE(sizeof(REAL));
  if (tolerance >= 0 && (norm <= tolerance || square <= negligible))
    return false;
  T scale = *tau = 0;
  if (tail > negligible) {
    REAL beta = __real__ x[0] < 0 ? norm : -norm;
    *tau = (beta - x[0]) / beta;
    scale = 1 / (x[0] - beta);
    x[0] = beta;
  }
  for (int i = 1; i < count; i++)
    x[i] = NAME(times)(x[i], scale);
  return true;
}

/* Factorizes some columns that the strip's earlier reflectors have met. */
static void NAME(factorize_columns)(const spg_cpu_qr_job *job, const spg_front *front, int s,
                                    int first, int end, T *t) {
  spg_strip *strip = &job->stage.strips[front->first_strip + s];
  T *columns = (T *)job->workspace + strip->place;
  for (int j = first; j < end; j++) {
    int row = spg_rows_taken(strip, j), count = strip->height - row;
    T *v = columns + (int64_t)j * strip->height + row, tau;
    double tolerance = s * SPG_STRIP + j < front->pivots ? job->tolerance : -1;
    if (count == 0 || !NAME(make_reflector)(v, count, __real__ NAME(dot)(v + 1, v + 1, count - 1),
                                            tolerance, &tau))
      continue;
    strip->live |= 1U << j;
    t[(row - strip->top) * (spg_t_size(front, s) + 1)] = tau;
    for (T *c = v + strip->height; c < v + (int64_t)(end - j) * strip->height; c += strip->height) {
      T multiplier = NAME(times)(CONJUGATE(tau), c[0] + NAME(dot)(v + 1, c + 1, count - 1));
      c[0] -= multiplier;
      NAME(subtract_multiple)(c + 1, multiplier, v + 1, count - 1);
    }
  }
}

/* A few columns at a time, so that most of the work is in products. */
static void NAME(factorize_strip)(const spg_cpu_qr_job *job, const spg_front *front, int s,
                                  void *spare) {
  enum { NARROW = 8, SHORT = 24 };
  spg_strip *strip = &job->stage.strips[front->first_strip + s];
  strip->top = s ? spg_rows_taken(strip - 1, SPG_STRIP) : 0;
  strip->live = 0;
  if (strip->top == strip->height)
    return;
  int width = spg_strip_width(front, s);
  int each = strip->height - strip->top > SHORT ? NARROW : SPG_STRIP;
  T *columns = (T *)job->workspace + strip->place, *t = columns + (int64_t)strip->height * width;
  NAME(panel) panel = NAME(panel_of)(job, front, s, spare);
  for (int first = 0; first < width; first += each) {
    int end = (int)spg_min(first + each, width), known = panel.count;
    NAME(reflect_block)(&panel, columns + (int64_t)first * strip->height, strip->height,
                        end - first);
    NAME(factorize_columns)(job, front, s, first, end, t);
    panel = NAME(panel_of)(job, front, s, spare);
    NAME(extend_t)(&panel, known, t);
  }
}

static void NAME(pack_q)(const NAME(panel) * p, T *to) {
  int height = p->height - p->top;
  uint32_t rest = p->live;
  for (int l = 0; l < p->count; l++, rest &= rest - 1, to += height) {
    const T *from = p->columns + (int64_t)__builtin_ctz(rest) * p->height + p->top;
    memcpy(to, p->t + l * p->t_size, (size_t)(l + 1) * sizeof *to);
    memcpy(to + l + 1, from + l + 1, (size_t)(height - l - 1) * sizeof *to);
  }
}

/* A small front's reflectors need only T's diagonal, so most are copied in one piece. */
static void NAME(pack_small_q)(const NAME(panel) * p, T *to) {
  int height = p->height - p->top;
  if (p->top == 0 && (p->live & (p->live + 1)) == 0) {
    memcpy(to, p->columns, sizeof(T) * height * p->count);
  } else {
    uint32_t rest = p->live;
    for (int l = 0; l < p->count; l++, rest &= rest - 1)
      memcpy(to + l * height, p->columns + __builtin_ctz(rest) * p->height + p->top,
             sizeof(T) * height);
  }
  for (int l = 0; l < p->count; l++)
    to[l * (height + 1)] = p->t[l * (p->t_size + 1)];
}

/* Below the staircase, R gets zeros. */
static void NAME(pack_r)(const spg_strip *strip, const T *from, int width, int height, T *to) {
  int j = 0;
  for (int taken; j < width && (taken = spg_rows_taken(strip, j + 1)) < height; j++)
    for (int i = 0; i < height; i++)
      to[(int64_t)j * height + i] = i < taken ? from[(int64_t)j * strip->height + i] : 0;
  if (height < SPG_STRIP / 2)
    for (int i = 0; i < height; i++)
      for (int k = j; k < width; k++)
        to[k * height + i] = from[(int64_t)k * strip->height + i];
  else
    for (; j < width; j++)
      memcpy(to + (int64_t)j * height, from + (int64_t)j * strip->height, sizeof(T) * height);
}

static void NAME(pass_to_parent)(const spg_cpu_qr_job *job, const spg_front *front, int s) {
  const spg_strip strip = job->stage.strips[front->first_strip + s];
  const spg_strip *theirs = job->other.strips + job->other.fronts[front->parent].first_strip;
  const int32_t *relatives = job->stage.relatives + front->first_column + s * SPG_STRIP;
  const int32_t *destinations =
      (const int32_t *)spg_data(job->packing->destinations) + front->first_row;
  const T *from = (const T *)job->workspace + strip.place;
  T *next = spg_data(job->packing->next_workspace);
  for (int j = 0, taken = strip.top; j < spg_strip_width(front, s); j++, from += strip.height) {
    taken += spg_is_live(&strip, j);
    if (taken <= front->rank)
      continue;
    T *to = next + spg_column_place(theirs, relatives[j]);
    for (int i = front->rank; i < taken; i++)
      to[destinations[i]] = from[i];
  }
}

static void NAME(pack_strip)(const spg_cpu_qr_job *job, int32_t number) {
  const spg_strip *strip = &job->stage.strips[number];
  const spg_front *front = &job->stage.fronts[strip->front];
  int s = number - front->first_strip;
  if (strip->height == 0)
    return;
  NAME(panel) panel = NAME(panel_of)(job, front, s, NULL);
  T *factors = job->stage.factors;
  if (front->rank > 0)
    NAME(pack_r)(strip, panel.columns, spg_strip_width(front, s), spg_r_height(front, strip),
                 factors + strip->r_place);
  if (job->packing->keep_q && panel.count > 0)
    (spg_is_small_front(front) ? NAME(pack_small_q) : NAME(pack_q))(&panel,
                                                                    factors + strip->q_place);
  if (strip->top + panel.count > front->rank)
    NAME(pass_to_parent)(job, front, s);
}
