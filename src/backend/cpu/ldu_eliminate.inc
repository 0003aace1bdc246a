/* The elimination of a strip's pivots from its own columns. Part of ldu_fronts.inc.
 *
 * A few registers of rows at a time are packed, and become rows of L D there, from left to right.
 * The diagonal tile is done in the same way, and its rows find their pivots as they reach them. */

/* L's packs are conjugated if B is Hermitian, so that all products are plain. If B is symmetric,
 * the second side's packs are the first's. */
typedef struct {
  int width, sides;
  bool hermitian;
  const bool *pairs;
  T *reciprocals; /* of the pivots */
  T *mixes;       /* for each column of a pair, the multiples of the two that make it */
  PACK tile[2], tile_scaled[2]; /* L and L D, in the diagonal tile */
  PACK below[2], below_scaled[2];
  int32_t end, first_update_row; /* the first row below the tile; and a place in those packs */
} STRIP;

/* The next tile is factorized while the rows below this one are in use, so the packs have the same
 * places for every strip. */
OUT_OF_LINE void NAME(find_strip)(const spg_cpu_ldu_job *job, const spg_ldu_front *front,
                                  int32_t top, STRIP *s) {
  const spg_ldu_layout *layout = job->layout;
  int32_t columns = spg_cpu_strip_at(layout, front, 0).end;
  int64_t in_tile = spg_cpu_whole_lanes(columns), below = spg_cpu_packed_rows(front) - in_tile;
  s->end = spg_cpu_strip_at(layout, front, top).end;
  s->first_update_row = spg_cpu_whole_lanes(front->pivots - s->end);
  s->width = s->end - top;
  s->sides = spg_side_count(layout->symmetry);
  s->hermitian = layout->symmetry == SPG_LDU_HERMITIAN;
  s->pairs = pairs_at(layout, front, top);
  s->reciprocals = NAME(in_workspace)(job, job->places[front - layout->fronts].packs);
  s->mixes = s->reciprocals + in_tile;
  T *next = s->mixes + 2 * in_tile;
  UNROLLED_FOR (int side = 0; side < 2; side++) {
    s->tile[side] = (PACK){(V *)next, s->width};
    s->tile_scaled[side] = (PACK){(V *)(next + columns * in_tile), s->width};
    s->below[side] = (PACK){(V *)(next + columns * 2 * in_tile), s->width};
    s->below_scaled[side] = (PACK){(V *)(next + columns * (2 * in_tile + below)), s->width};
    next += side + 1 < s->sides ? columns * 2 * (in_tile + below) : 0;
  }
}

/* Where a row below the diagonal tile is in the strip's packs. */
SPG_INLINE int NAME(packed_place)(const STRIP *s, const spg_ldu_front *front, int32_t row) {
  return row < front->pivots ? row - s->end : s->first_update_row + row - front->pivots;
}

/* Rows that are eliminated together. */
typedef struct {
  int first, count;        /* the first is counted within the diagonal tile, for rows of that */
  BLOCK panel[2];          /* from the first row and the strip's first column on */
  V *plain[2], *scaled[2]; /* the first slivers of L and L D */
  T *pivots;
} ROW_GROUP;

/* Perturbs, records and reports a pivot. */
OUT_OF_LINE void NAME(take_pivot)(spg_cpu_ldu_job *job, const STRIP *s, T *pivots, int column,
                                  T pivot) {
  REAL re = __real__ pivot, im = s->hermitian ? 0 : __imag__ pivot;
  if (fabs((double)re) < job->least_pivot && fabs((double)im) < job->least_pivot) {
    re = (REAL)(re < 0 ? -job->least_pivot : job->least_pivot);
    im = 0;
    job->report.perturbed++;
  }
  job->report.negative += re < 0;
  if (!isfinite(re) || !isfinite(im))
    NAME(report_sizes)(&job->report, NAME(larger_sizes)((words){0}, (V){0} + (re + im)));
  pivots[column] = MAKE(re, im);
  s->reciprocals[column] = NAME(reciprocal)(pivots[column]);
}

/* Factorizes the block [a b*; b c] of the pair that begins at this column, and gives its block of
 * L. The strip's mixes get that block's inverse. */
__attribute__((cold)) OUT_OF_LINE void NAME(take_pair)(spg_cpu_ldu_job *job, const STRIP *s,
                                                       T *pivots, int column, const T abc[3],
                                                       T block[2][2]) {
  spg_complex given[3];
  for (int i = 0; i < 3; i++)
    given[i] = spg_make_complex(__real__ abc[i], s->hermitian && i != 1 ? 0 : __imag__ abc[i]);
  spg_congruence chosen = spg_choose_congruence(given[0], given[1], given[2], s->hermitian);
  T p[2][2] = {{MAKE(given[0].re, given[0].im), NAME(conjugate_if)(s->hermitian, abc[1])},
               {abc[1], MAKE(given[2].re, given[2].im)}};
  T t[2][2], mixed[2][2] = {{0}};
  for (int i = 0; i < 4; i++)
    t[i / 2][i % 2] = MAKE(chosen.t[i / 2][i % 2].re, chosen.t[i / 2][i % 2].im);
  for (int i = 0; i < 4; i++)
    for (int k = 0; k < 4; k++)
      mixed[i / 2][i % 2] += NAME(times)(NAME(times)(t[i / 2][k / 2], p[k / 2][k % 2]),
                                         NAME(conjugate_if)(s->hermitian, t[i % 2][k % 2]));

  NAME(take_pivot)(job, s, pivots, column, mixed[0][0]);
  T multiplier = NAME(times)(mixed[1][0], s->reciprocals[column]);
  NAME(take_pivot)(job, s, pivots, column + 1, mixed[1][1] - NAME(times)(multiplier, mixed[0][1]));
  NAME(report_sizes)(&job->report,
                     NAME(larger_sizes)((words){0}, NAME(load)((T[LANES]){multiplier}, LANES)));

  T inverse[2][2] = {
      {t[0][0], t[0][1]},
      {t[1][0] - NAME(times)(multiplier, t[0][0]), t[1][1] - NAME(times)(multiplier, t[0][1])}};
  REAL determinant = t[0][0] == 0 ? -1 : 1;
  for (int i = 0; i < 2; i++)
    for (int j = 0; j < 2; j++) {
      block[i][j] = i == j ? determinant * inverse[!i][!j] : -determinant * inverse[i][j];
      s->mixes[2 * (column + i) + j] = NAME(conjugate_if)(s->hermitian, inverse[i][j]);
    }
}

/* Subtracts from a column of L D what its columns from `first` up to `end` contribute. */
SPG_INLINE void NAME(reduce_column)(const STRIP *s, const ROW_GROUP *r, int side, int first,
                                    int end, int column) {
  const T *multipliers = NAME(packed_row)(s->tile[!side], column);
  V *scaled = r->scaled[side];
  int64_t width = s->width;
  for (int left = r->count; left > 0; left -= LANES, scaled += width) {
    V sum = scaled[column];
    for (int l = first; l < end; l++)
      sum -= NAME(scaled)(scaled[l], multipliers[l * LANES]);
    scaled[column] = sum;
  }
}

/* Multiplies a pair's two columns by the inverse of its block of U. */
OUT_OF_LINE void NAME(mix_pair)(const STRIP *s, const ROW_GROUP *r, int column) {
  const T *mix = s->mixes + 2 * column;
  for (int i = 0; i * LANES < r->count; i++) {
    V *both = r->scaled[0] + i * s->width + column, first = both[0], second = both[1];
    both[0] = NAME(scaled)(first, mix[0]) + NAME(scaled)(second, mix[1]);
    both[1] = NAME(scaled)(first, mix[2]) + NAME(scaled)(second, mix[3]);
  }
}

/* Divides a column of L D by its pivot, and stores that with zeros in the first `zeros` rows. */
SPG_INLINE words NAME(store_column)(const STRIP *s, const ROW_GROUP *r, int side, int column,
                                    int zeros, words most) {
  T reciprocal = s->reciprocals[column];
  T *to = r->panel[side].values + column * r->panel[side].leading;
  V *scaled = r->scaled[side] + column, *plain = r->plain[side] + column;
  int64_t width = s->width;
  int count = r->count;
  bool hermitian = s->hermitian;
  for (int i = 0; i * LANES < count; i++) {
    V values = NAME(scaled)(scaled[i * width], reciprocal);
    if (zeros)
      values = NAME(without_first)(values, zeros - i * LANES);
    most = NAME(larger_sizes)(most, values);
    plain[i * width] = NAME(conjugates_if)(hermitian, values);
    NAME(store)(to + i * LANES, values, count - i * LANES);
  }
  return most;
}

/* Subtracts the finished columns from those from `first` up to `end`, and returns how many were
 * finished. A pair's first column is not until its second is. */
OUT_OF_LINE int NAME(reduce_block)(const STRIP *s, const ROW_GROUP *r, int first, int end) {
  int finished = first - ends_pair(s->pairs, first);
  for (int side = 0; side < s->sides && finished > 0; side++)
    for (int j = first; j < end; j += COLUMNS) {
      TARGET
      target = {(T *)(r->scaled[side] + j), (int64_t)s->width * LANES, LANES,
                (r->count + LANES - 1) & -LANES, end - j};
      NAME(subtract_block)(finished, (PACK){r->scaled[side], s->width},
                           NAME(packed_row)(s->tile[!side], j), &target);
    }
  return finished;
}

/* Eliminates the first `columns` pivots, which are above these rows. */
SPG_INLINE words NAME(eliminate_known)(const STRIP *s, const ROW_GROUP *r, int columns,
                                       words most) {
  for (int first = 0; first < columns; first += COLUMNS) {
    int end = smaller(first + COLUMNS, columns), finished = NAME(reduce_block)(s, r, first, end);
    for (int side = 0; side < s->sides; side++)
      for (int j = first; j < end; j++) {
        bool second = ends_pair(s->pairs, j);
        NAME(reduce_column)(s, r, side, finished, j - second, j);
        if (second) {
          NAME(mix_pair)(s, r, j - 1);
          most = NAME(store_column)(s, r, side, j - 1, 0, most);
        }
        if (!begins_pair(s->pairs, j))
          most = NAME(store_column)(s, r, side, j, 0, most);
      }
  }
  return most;
}

/* Finds and eliminates the pivots that are in these rows. */
SPG_INLINE words NAME(eliminate_own)(spg_cpu_ldu_job *job, const STRIP *s, const ROW_GROUP *r,
                                     words most) {
  int end = r->first + r->count, finished = NAME(reduce_block)(s, r, r->first, end);
  for (int j = r->first; j < end; j++) {
    bool second = ends_pair(s->pairs, j);
    int row = j - r->first;
    for (int side = 0; side < s->sides; side++)
      NAME(reduce_column)(s, r, side, finished, j - second, j);
    const T *entries = NAME(packed_row)(s->tile_scaled[0], j);
    if (second) {
      T block[2][2], a = NAME(packed_row)(s->tile_scaled[0], j - 1)[(j - 1) * LANES];
      NAME(take_pair)(job, s, r->pivots, j - 1,
                      (T[]){a, entries[(j - 1) * LANES], entries[j * LANES]}, block);
      NAME(mix_pair)(s, r, j - 1);
      for (int k = 0; k < 2; k++) {
        T *column = r->panel[0].values + (j - 1 + k) * r->panel[0].leading;
        most = NAME(store_column)(s, r, 0, j - 1 + k, row + 1, most);
        column[row - 1] = block[0][k];
        column[row] = block[1][k];
      }
    } else if (!begins_pair(s->pairs, j)) {
      NAME(take_pivot)(job, s, r->pivots, j, entries[j * LANES]);
      for (int side = 0; side < s->sides; side++) {
        most = NAME(store_column)(s, r, side, j, row + 1, most);
        r->panel[side].values[j * r->panel[side].leading + row] = 1;
      }
    }
  }
  return most;
}

/* The rows are either the diagonal tile's, or below it. */
OUT_OF_LINE void NAME(eliminate_rows)(spg_cpu_ldu_job *job, const spg_ldu_front *front, int32_t top,
                                      spg_cpu_range rows) {
  STRIP s;
  NAME(find_strip)(job, front, top, &s);
  bool in_tile = rows.first == top;
  ROW_GROUP r;
  r.pivots = (T *)job->pivots + front->first_pivot + top;
  words most = {0};
  for (int32_t row = rows.first; row < rows.end; row += r.count) {
    r.first = in_tile ? row - top : NAME(packed_place)(&s, front, row);
    r.count = smaller(HEIGHT * LANES, rows.end - row);
    for (int side = 0; side < s.sides; side++) {
      r.panel[side] = NAME(in_panel)(job, front, side, row, top);
      r.plain[side] = NAME(sliver)(in_tile ? s.tile[side] : s.below[side], r.first);
      r.scaled[side] = NAME(sliver)(in_tile ? s.tile_scaled[side] : s.below_scaled[side], r.first);
      NAME(pack_rows)((PACK){r.scaled[side], s.width}, r.panel[side].values, r.panel[side].leading,
                      r.count, in_tile ? r.first + r.count : s.width);
    }
    most = NAME(eliminate_known)(&s, &r, in_tile ? r.first : s.width, most);
    if (in_tile)
      most = NAME(eliminate_own)(job, &s, &r, most);
  }
  NAME(report_sizes)(&job->report, most);
}

/* Earlier strips' updates take whole blocks, which leaves values above the diagonal. */
static void NAME(factorize_tile)(spg_cpu_ldu_job *job, const spg_ldu_front *front, int32_t top) {
  spg_cpu_range strip = spg_cpu_strip_at(job->layout, front, top);
  for (int side = 0; top > 0 && side < spg_side_count(job->layout->symmetry); side++)
    for (int32_t j = top + 1; j < strip.end; j++)
      memset(NAME(in_panel)(job, front, side, top, j).values, 0, (size_t)(j - top) * sizeof(T));
  NAME(eliminate_rows)(job, front, top, strip);
}
