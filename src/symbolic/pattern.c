#include "symbolic/pattern.h"

/* Each share of the rows has a cursor of its own in every column. */
typedef struct {
  const spg_pattern *from;
  spg_pattern_part kept;
  int shares;
  int32_t *cursors;
} transposer;

static void count_share(const transposer *job, int share) {
  const spg_pattern *from = job->from;
  const int32_t *places = job->kept.places;
  int32_t *counts = job->cursors + (int64_t)share * job->kept.cols;
  int64_t last = spg_part_start(job->kept.rows, job->shares, share + 1);
  for (int32_t i = (int32_t)spg_part_start(job->kept.rows, job->shares, share); i < last; i++) {
    int32_t row = spg_through(job->kept.order, i);
    for (int32_t k = from->offsets[row], end = from->offsets[row + 1]; k < end; k++) {
      int32_t column = spg_through(places, from->columns[k]);
      if (column >= 0)
        counts[column]++;
    }
  }
}

/* Turns a block of counts into cursors within their columns, and adds them to the lengths. */
static void sum_shares(const transposer *job, int64_t first, int64_t end, int32_t *lengths) {
  for (int share = 0; share < job->shares; share++) {
    int32_t *counts = job->cursors + (int64_t)share * job->kept.cols;
    for (int64_t column = first; column < end; column++)
      if (counts[column]) {
        int32_t before = lengths[column];
        lengths[column] += counts[column];
        counts[column] = before;
      }
  }
}

static void fill_share(const transposer *job, int share, const spg_pattern *to) {
  const spg_pattern *from = job->from;
  const int32_t *places = job->kept.places;
  int32_t *cursors = job->cursors + (int64_t)share * job->kept.cols;
  int64_t last = spg_part_start(job->kept.rows, job->shares, share + 1);
  for (int32_t i = (int32_t)spg_part_start(job->kept.rows, job->shares, share); i < last; i++) {
    int32_t row = spg_through(job->kept.order, i);
    for (int32_t k = from->offsets[row], end = from->offsets[row + 1]; k < end; k++) {
      int32_t column = spg_through(places, from->columns[k]);
      if (column < 0)
        continue;
      int32_t place = to->offsets[column] + cursors[column]++;
      to->columns[place] = i;
      if (from->sources)
        to->sources[place] = from->sources[k];
    }
  }
}

static spargel_status transpose(int threads, spg_pool *pool, spg_pool *scratch, transposer *job,
                                spg_pattern *to) {
  enum { BLOCK = 4096 };
  int32_t cols = job->kept.cols;
  SPG_NEW(pool, to->offsets, cols + INT64_C(1));
  SPG_NEW(scratch, job->cursors, (int64_t)job->shares * cols);
#pragma omp parallel for num_threads(spg_team_size(threads))
  for (int share = 0; share < job->shares; share++)
    count_share(job, share);
#pragma omp parallel for num_threads(spg_team_size(threads))
  for (int64_t first = 0; first < cols; first += BLOCK)
    sum_shares(job, first, spg_min(first + BLOCK, cols), to->offsets + 1);
  for (int32_t column = 0, sum = 0; column < cols; column++)
    to->offsets[column + 1] = sum += to->offsets[column + 1];
  SPG_NEW(pool, to->columns, to->offsets[cols]);
  if (job->from->sources)
    SPG_NEW(pool, to->sources, to->offsets[cols]);
#pragma omp parallel for num_threads(spg_team_size(threads))
  for (int share = 0; share < job->shares; share++)
    fill_share(job, share, to);
  return SPARGEL_OK;
}

spargel_status spg_transpose_on_threads(int threads, spg_pool *pool, const spg_pattern *from,
                                        const spg_pattern_part *part, spg_pattern *to) {
  int64_t entries = spg_entry_count(from);
  transposer job = {from, part ? *part : (spg_pattern_part){from->rows, from->cols}};
  threads = spg_threads_for(threads, entries);
  /* The cursors take no more room than the pattern and its transpose. */
  job.shares = spg_part_count(threads, 4 * entries, job.kept.cols + INT64_C(1));
  *to = (spg_pattern){job.kept.cols, job.kept.rows};
  spg_pool scratch = {0};
  spargel_status status = transpose(threads, pool, &scratch, &job, to);
  spg_pool_free(&scratch);
  return status;
}

spargel_status spg_transpose_pattern(spg_pool *pool, const spg_pattern *from,
                                     const spg_pattern_part *part, spg_pattern *to) {
  return spg_transpose_on_threads(1, pool, from, part, to);
}

void spg_invert_on_threads(int threads, const int32_t *order, int32_t count, int32_t *places) {
#pragma omp parallel for num_threads(spg_team_size(spg_threads_for(threads, count)))
  for (int32_t i = 0; i < count; i++)
    places[order[i]] = i;
}

/* With each count two places after its key, starts[key + 1] becomes the key's cursor, and ends as
 * the start of the next. */
spargel_status spg_group_by_key(spg_pool *pool, const int32_t *keys, int32_t count,
                                int32_t key_count, int32_t **starts, int32_t *order) {
  SPG_NEW(pool, *starts, key_count + 2);
  for (int32_t i = 0; i < count; i++)
    (*starts)[keys[i] + 2]++;
  for (int32_t key = 0; key < key_count; key++)
    (*starts)[key + 2] += (*starts)[key + 1];
  for (int32_t i = 0; i < count; i++)
    order[(*starts)[keys[i] + 1]++] = i;
  return SPARGEL_OK;
}

int32_t spg_greatest_length(int threads, const spg_pattern *pattern) {
  int32_t longest = 0;
#pragma omp parallel for reduction(max : longest)                                                  \
    num_threads(spg_team_size(spg_threads_for(threads, pattern->rows)))
  for (int32_t i = 0; i < pattern->rows; i++)
    longest = (int32_t)spg_max(longest, spg_row_length(pattern, i));
  return longest;
}
