/* The update of a front by one of its strips, and by its children. Part of ldu_fronts.inc. The two
 * sides of an unsymmetric front are treated alike, as lower triangles. */

/* The strip's rows of L D stay in the second-level cache, and a sliver of L in the first. */
static void NAME(update_side)(const spg_cpu_ldu_job *job, const spg_ldu_front *front,
                              const NAME(strip) * s, int side, spg_cpu_range rows,
                              spg_cpu_range columns, bool overwrites) {
  NAME(pack) scaled = s->below_scaled[side];
  for (int32_t j = columns.first; j < columns.end && j < rows.end; j += COLUMNS) {
    int32_t row = j > rows.first ? rows.first + ((j - rows.first) & -LANES) : rows.first;
    NAME(pack) a = {NAME(sliver)(scaled, NAME(packed_place)(s, front, row)), s->width};
    NAME(subtract_from_columns)(rows.end - row, columns.end - j, a,
                                NAME(packed_row)(s->below[!side], NAME(packed_place)(s, front, j)),
                                NAME(in_front)(job, front, side, row, j), overwrites);
  }
}

static void NAME(update)(const spg_cpu_ldu_job *job, const spg_ldu_front *front, int32_t top,
                         spg_cpu_range rows, spg_cpu_range columns) {
  enum { CACHED_ROWS = 32 * LANES };
  NAME(strip) s = NAME(strip_at)(job, front, top);
  bool overwrites = top == 0 && columns.first >= front->pivots;
  for (int side = 0; side < s.sides; side++)
    for (int32_t row = rows.first; row < rows.end; row += CACHED_ROWS) {
      spg_cpu_range some = {row, smaller(row + CACHED_ROWS, rows.end)};
      NAME(update_side)(job, front, &s, side, some, columns, overwrites);
    }
}

/* to[places[i] - places[0]] += from[i]. The places ascend, mostly in runs. */
SPG_INLINE void NAME(add_scattered)(T *restrict to, const T *restrict from, const int32_t *places,
                                    int count) {
  int64_t first = places[0];
  int i = 0;
  for (; i + LANES <= count; i += LANES) {
    if (places[i + LANES - 1] - places[i] == LANES - 1) {
      *(V *)(to + (places[i] - first)) += *(const V *)(from + i);
    } else {
      UNROLLED
      for (int k = i; k < i + LANES; k++)
        to[places[k] - first] += from[k];
    }
  }
  for (; i < count; i++)
    to[places[i] - first] += from[i];
}

static inline int NAME(count_below)(const int32_t *ascending, int count, int32_t limit) {
  int low = 0;
  for (int high = count; low < high;) {
    int middle = low + (high - low) / 2;
    if (ascending[middle] < limit)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

static void NAME(extend_add)(const spg_cpu_ldu_job *job, const spg_ldu_front *front,
                             spg_cpu_range columns) {
  const spg_ldu_layout *layout = job->layout;
  for (int32_t c = 0; c < front->child_count; c++) {
    const spg_ldu_front *child = layout->fronts + front->first_child + c;
    const int32_t *places = layout->relatives + child->first_row;
    int count = child->size - child->pivots;
    int first = columns.first ? NAME(count_below)(places, count, columns.first) : 0;
    for (int side = 0; side < spg_side_count(layout->symmetry); side++)
      for (int j = first; j < count && places[j] < columns.end; j++) {
        int32_t own = child->pivots + j;
        NAME(add_scattered)(NAME(in_front)(job, front, side, places[j], places[j]).values,
                            NAME(in_front)(job, child, side, own, own).values, places + j,
                            count - j);
      }
  }
}
