/* Compensated sums by index. One thread reads the entries in order, since threads that added to the
 * same sum would make its bits depend on their timing. */
#include "backend/sums.h"
#include "backend/cpu/cpu.h"

/* A sum, and what its additions have rounded away. Side by side, they share a line of the cache. */
typedef struct {
  double sum, error;
} compensated;

/* Knuth's TwoSum. */
SPG_INLINE void add_compensated(double value, compensated *total) {
  double before = total->sum, after = before + value, added = after - before;
  total->sum = after;
  total->error += (before - (after - added)) + (value - added);
}

SPG_INLINE void add_entries(spg_array indices, int base, const void *values, spargel_type type,
                            compensated *totals) {
  enum { AHEAD = 32 }; /* entries, since the processor cannot foresee scattered indices */
  const void *index = spg_data(indices);
  int parts = spg_is_complex(type) ? 2 : 1;
  for (int64_t k = 0; k < indices.count; k++) {
    int64_t j = (spg_index_at(index, indices.type, k) - base) * parts;
    if (k + AHEAD < indices.count)
      __builtin_prefetch(totals + (spg_index_at(index, indices.type, k + AHEAD) - base) * parts, 1);
    for (int part = 0; part < parts; part++)
      add_compensated(spg_part_at(values, type, k * parts + part), &totals[j + part]);
  }
}

static spargel_status by_index(spargel_context *context, spg_array indices, int base,
                               spg_array values, spg_array sums, spg_array workspace) {
  (void)context;
  double *found = spg_data(sums);
  compensated *totals = spg_data(workspace);
  int64_t count = sums.count * (spg_is_complex(sums.type) ? 2 : 1);
  memset(totals, 0, (size_t)count * sizeof *totals);
  if (values.type == SPARGEL_F64) /* a constant type compiles to a quicker loop */
    add_entries(indices, base, spg_data(values), SPARGEL_F64, totals);
  else if (values.type == SPARGEL_F32)
    add_entries(indices, base, spg_data(values), SPARGEL_F32, totals);
  else
    add_entries(indices, base, spg_data(values), values.type, totals);
  for (int64_t j = 0; j < count; j++) /* an infinite sum has NaN for its error */
    found[j] = totals[j].sum + (isfinite(totals[j].error) ? totals[j].error : 0);
  return SPARGEL_OK;
}

const spg_sum_ops spg_cpu_sum_ops = {.by_index = by_index};
