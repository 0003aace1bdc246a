#include "symbolic/pattern.h"

/* Each share of the rows has a cursor of its own in every column. */
typedef struct {
  const spg_pattern *from;
  spg_pattern_part kept;
  int shares;
  int32_t *cursors;
} transposer;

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

/* Counts a share's entries in each column, or stores them once `to` has room. */
static inline void visit_share(const transposer *job, int share, const spg_pattern *to) {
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
      int32_t place = cursors[column]++;
      if (!to)
        continue;
      place += to->offsets[column];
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
    visit_share(job, share, NULL);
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
    visit_share(job, share, to);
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

static void sort_row_into(const spg_pattern *from, int32_t row, const int32_t *places,
                          int32_t *columns, int32_t *sources) {
  for (int32_t count = 0, k = from->offsets[row]; k < from->offsets[row + 1]; k++, count++) {
    int32_t column = places[from->columns[k]], place = count;
    for (; place > 0 && columns[place - 1] > column; place--) {
      columns[place] = columns[place - 1];
      sources[place] = sources[place - 1];
    }
    columns[place] = column;
    sources[place] = from->sources[k];
  }
}

static spargel_status sort_rows(int threads, spg_pool *pool, const spg_pattern *from,
                                const spg_pattern_part *all, spg_pattern *to) {
  *to = (spg_pattern){from->rows, from->cols};
  SPG_NEW(pool, to->offsets, from->rows + INT64_C(1));
  SPG_NEW(pool, to->columns, spg_entry_count(from));
  SPG_NEW(pool, to->sources, spg_entry_count(from));
#pragma omp parallel for num_threads(spg_team_size(threads))
  for (int32_t i = 0; i < from->rows; i++)
    to->offsets[i + 1] = spg_row_length(from, all->order[i]);
  for (int32_t i = 0, sum = 0; i < from->rows; i++)
    to->offsets[i + 1] = sum += to->offsets[i + 1];
#pragma omp parallel for num_threads(spg_team_size(threads))
  for (int32_t i = 0; i < from->rows; i++)
    sort_row_into(from, all->order[i], all->places, to->columns + to->offsets[i],
                  to->sources + to->offsets[i]);
  return SPARGEL_OK;
}

/* Short rows are sorted by insertion, and long ones by a transposition. */
static spargel_status permute(int threads, spg_pool *pool, spg_pool *scratch,
                              const spg_pattern *sides, const int32_t *const *orders,
                              spg_pattern *to) {
  enum { SHORT_ROW = 16 };
  int side = spg_greatest_length(threads, &sides[0]) > SHORT_ROW;
  const spg_pattern *from = &sides[side];
  int32_t *places;
  SPG_NEW(scratch, places, from->cols);
  spg_invert_on_threads(threads, orders[!side], from->cols, places);
  spg_pattern_part all = {from->rows, from->cols, orders[side], places};
  return side ? spg_transpose_on_threads(threads, pool, from, &all, to)
              : sort_rows(spg_threads_for(threads, spg_entry_count(from)), pool, from, &all, to);
}

spargel_status spg_permute_pattern(int threads, spg_pool *pool, const spg_pattern *by_row,
                                   const spg_pattern *by_column, const int32_t *rows,
                                   const int32_t *columns, spg_pattern *to) {
  spg_pool scratch = {0};
  spargel_status status = permute(threads, pool, &scratch, (spg_pattern[]){*by_row, *by_column},
                                  (const int32_t *[]){rows, columns}, to);
  spg_pool_free(&scratch);
  return status;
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
