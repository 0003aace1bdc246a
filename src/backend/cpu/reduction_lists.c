/* Lists the positions of the most extreme values, or of the nonzeros. Each thread writes where its
 * own values begin, and then the gaps between the threads' lists are closed. No loop over values
 * has a branch on them, since it could not be predicted. */
#include "backend/cpu/reduction.h"

/* Records that a part has written the list from `first` to `end`. */
static void report(const spargel_context *context, int part, int64_t first, int64_t end) {
  spg_cpu_state_of(context)->partials[part] = (spg_cpu_partial){.rows = {first, end}};
}

/* Returns the length of the whole list. */
static int64_t close_gaps(const spargel_context *context, int parts, spg_array list) {
  int64_t count = 0, size = (int64_t)spargel_type_size(list.type);
  char *data = spg_data(list);
  for (int part = 0; part < parts; part++) {
    const spg_cpu_partial *written = &spg_cpu_state_of(context)->partials[part];
    int64_t first = written->rows.first_row, length = written->rows.last_row - first;
    if (first > count && length > 0)
      memmove(data + count * size, data + first * size, (size_t)(length * size));
    count += length;
  }
  return count;
}

/* ---- The most extreme ---- */

/* The more extreme a value, the less its key. */
SPG_INLINE int64_t key_at(const spg_reduction *job, spargel_type type, int64_t k) {
  spg_complex value = spg_value_at(spg_data(job->values), type, k);
  double compared = job->fold == SPG_FOLD_EXTREME_ABS ? spg_modulus(value) : value.re;
  int64_t image = spg_image_of(compared);
  return isnan(compared) ? INT64_MIN : job->least ? image : -image;
}

/* Every key below `key` is selected, and so are this many that equal it. */
typedef struct {
  int64_t key, ties;
} threshold;

/* Hoare's quickselect of the k least keys, where 0 < k <= count. It overwrites the keys. The
 * pivots' places are hashed, so that no usual order of the values makes it slow. */
static threshold select_least(int64_t *keys, int64_t count, int64_t k) {
  for (int64_t round = 1;; round++) {
    uint64_t share = spg_cpu_hash(count * round, 16);
    int64_t pivot = keys[(uint64_t)count * share >> 16], below = 0, equal = 0, kept = 0;
    for (int64_t i = 0; i < count; i++) {
      below += keys[i] < pivot;
      equal += keys[i] == pivot;
    }
    if (k > below && k <= below + equal)
      return (threshold){pivot, k - below};
    int64_t flip = k <= below ? 0 : -1; /* complements reverse the order */
    for (int64_t i = 0; i < count; i++) {
      int64_t key = keys[kept] = keys[i];
      kept += (key ^ flip) < (pivot ^ flip);
    }
    k -= flip & (below + equal);
    count = kept;
  }
}

/* Appends a line's selected positions to the list at `next`, and returns the list's new end. */
SPG_INLINE int64_t list_line(const spg_reduction *job, spargel_type type, spg_range line, int64_t k,
                             int64_t *keys, spg_array list, int64_t next) {
  threshold last = {INT64_MAX};
  if (line.end - line.first > k) {
    for (int64_t i = line.first; i < line.end; i++)
      keys[i - line.first] = key_at(job, type, i);
    last = select_least(keys, line.end - line.first, k);
  }
  for (int64_t i = line.first; i < line.end; i++) {
    int64_t key = key_at(job, type, i), ties = key == last.key;
    spg_set_index(spg_data(list), list.type, next, i);
    next += (key < last.key) | (ties & (last.ties > 0));
    last.ties -= ties;
  }
  return next;
}

static int64_t list_lines(spg_reduction job, spg_range own, int64_t k, int64_t *keys,
                          spg_array list, int64_t next) {
  for (int64_t j = own.first; j < own.end; j++) {
    spg_range line = spg_segment_range(&job.lines, j);
    next = job.values.type == SPARGEL_F64 ? list_line(&job, SPARGEL_F64, line, k, keys, list, next)
           : job.values.type == SPARGEL_F32
               ? list_line(&job, SPARGEL_F32, line, k, keys, list, next)
               : list_line(&job, job.values.type, line, k, keys, list, next);
  }
  return next;
}

spargel_status spg_cpu_list_extremes(spargel_context *context, const spg_reduction *job, int64_t k,
                                     spg_array workspace, spg_array list, int64_t *count) {
  int parts = k > 0 ? spg_cpu_parts(context, job->lines.total + job->lines.count) : 1;
  SPG_FOR_EACH_PART
  for (int part = 0; part < parts; part++) {
    spg_range own = k > 0 ? spg_cpu_share_of(&job->lines, parts, part) : (spg_range){0, 0};
    int64_t first = own.first < own.end ? spg_segment_range(&job->lines, own.first).first : 0;
    report(context, part, first,
           list_lines(*job, own, k, (int64_t *)spg_data(workspace) + first, list, first));
  }
  *count = close_gaps(context, parts, list);
  return SPARGEL_OK;
}

/* ---- Nonzeros ---- */

SPG_INLINE int64_t list_range(const void *values, spargel_type type, spg_range own,
                              spg_array list) {
  int64_t next = own.first;
  for (int64_t k = own.first; k < own.end; k++) {
    spg_complex value = spg_value_at(values, type, k);
    spg_set_index(spg_data(list), list.type, next, k);
    next += (value.re != 0) | (value.im != 0);
  }
  return next;
}

spargel_status spg_cpu_list_nonzeros(spargel_context *context, spg_array values, spg_array list,
                                     int64_t *count) {
  int parts = spg_cpu_parts(context, values.count);
  SPG_FOR_EACH_PART
  for (int part = 0; part < parts; part++) {
    spg_range own = {spg_part_start(values.count, parts, part),
                     spg_part_start(values.count, parts, part + 1)};
    report(context, part, own.first,
           values.type == SPARGEL_F64 ? list_range(spg_data(values), SPARGEL_F64, own, list)
                                      : list_range(spg_data(values), values.type, own, list));
  }
  *count = close_gaps(context, parts, list);
  return SPARGEL_OK;
}
