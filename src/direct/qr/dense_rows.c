#include "direct/qr/dense_rows.h"

#include <math.h>

enum { SHORTEST = 64, MOST_ROWS = 1000 };

static int32_t count_longer(const spg_pattern *B, const int32_t *rows, int32_t count,
                            double length) {
  int32_t longer = 0;
  for (int32_t i = 0; i < count; i++)
    longer += spg_row_length(B, rows[i]) > length;
  return longer;
}

spargel_status spg_find_dense_rows(int threads, spg_pool *scratch, const spg_pattern *B,
                                   const int32_t *rows, int32_t count, spg_dense_rows *dense) {
  int64_t most = 0;
#pragma omp parallel for reduction(max : most)                                                     \
    num_threads(spg_team_size(spg_threads_for(threads, count)))
  for (int32_t i = 0; i < count; i++)
    most = spg_max(most, spg_row_length(B, rows[i]));
  double longest = (double)most, length = fmax(SHORTEST, 2 * sqrt(B->cols));
  *dense = (spg_dense_rows){0, longest > 10 * sqrt(B->cols)};
  while (length < longest && count_longer(B, rows, count, length) > fmin(longest / 4, MOST_ROWS))
    length *= 2;
  if (length >= longest)
    return SPARGEL_OK;
  dense->count = count_longer(B, rows, count, length);
  SPG_NEW(scratch, dense->order, count);
  for (int32_t i = 0, kept = 0, last = count - dense->count; i < count; i++)
    dense->order[spg_row_length(B, rows[i]) > length ? last++ : kept++] = rows[i];
  return SPARGEL_OK;
}

static double entries_of(const spg_column_tree *tree, int32_t nodes) {
  double entries = 0;
  for (int32_t node = 0; node < nodes; node++)
    entries += tree->counts[node];
  return entries;
}

/* Costs are in operations of a factorization. Storing an entry and sweeping it in solves is worth
 * many. Each dense row takes a solve with R, a sweep of the earlier ones, and a long vector. A
 * small problem stays whole, since it has nothing to gain. */
bool spg_pays_to_split(const spg_pattern *B, int32_t dense_rows, int32_t nodes,
                       const spg_column_tree *whole, const spg_column_tree *sparse) {
  const double per_entry = 200, per_sweep = 10, least_gain = 4, small = 2e7;
  double entries = entries_of(sparse, nodes), rows = B->rows;
  double each = per_sweep * (entries + dense_rows * rows / 2) + per_entry * rows;
  double split = sparse->flops + per_entry * entries + dense_rows * each;
  return whole->flops + per_entry * entries_of(whole, nodes) > least_gain * split + small;
}
