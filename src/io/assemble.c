/* A GPU sorts the triplets as it does any COO matrix. On the CPU that sort would take longer than
 * parsing them. Files are nearly in order, so there they are dealt out to their rows in one pass,
 * and only the rows that need it are sorted. */
#include "io/assemble.h"

#include <stdlib.h>

#include "core/host.h"
#include "matrix/matrix.h"

enum { ENTRIES_WORTH_A_THREAD = 1 << 15, LONGEST_RANKED_ROW = 256, LANES = 4 };

/* Every thread that deals entries out may have to look at all of them. */
enum { MOST_DEALERS = 8 };

typedef int32_t lanes __attribute__((vector_size(LANES * sizeof(int32_t))));

/* Ordered by column, and then by position among the triplets. */
typedef struct {
  int32_t column, position;
} entry;

typedef struct {
  int64_t rows, count;
  int32_t *offsets, *columns, *positions;
  entry *entries; /* grouped by rows */
  bool rows_ascend;
} assembly;

/* Leaves offsets[row + 1] at the start of each row. Dealing advances it to the row's end. */
static void count_rows(assembly *job, const int32_t *rows) {
  int32_t *ends = job->offsets + 1, previous = 0, start = 0;
  bool ascend = true;
  memset(job->offsets, 0, (size_t)(job->rows + 1) * sizeof *ends);
  for (int64_t k = 0; k < job->count; previous = rows[k++]) {
    ends[rows[k]]++;
    ascend &= rows[k] >= previous;
  }
  for (int64_t row = 0; row < job->rows; row++) {
    int32_t length = ends[row];
    ends[row] = start;
    start += length;
  }
  job->rows_ascend = ascend;
}

/* Deals out the entries of the rows from `first` up to `last`, and keeps their order. */
static void deal(const assembly *job, const spg_triplets *triplets, int64_t first, int64_t last) {
  const int32_t *rows = triplets->row_indices, *columns = triplets->column_indices;
  int32_t *ends = job->offsets + 1;
  int64_t k = job->rows_ascend && first < last ? ends[first] : 0;
  for (; k < job->count && !(job->rows_ascend && rows[k] >= last); k++)
    if (rows[k] >= first && rows[k] < last)
      job->entries[ends[rows[k]]++] = (entry){columns[k], (int32_t)k};
}

static int compare_entries(const void *left, const void *right) {
  const entry *a = left, *b = right;
  return a->column != b->column ? a->column - b->column : a->position - b->position;
}

/* An entry's place is the number of smaller columns. Counting them takes more comparisons than a
 * sort does, but several at a time, and with no branch to mispredict. */
static void place_by_rank(const entry *row, int length, int32_t *columns, int32_t *positions) {
  lanes groups[LONGEST_RANKED_ROW / LANES];
  unsigned char ties[LONGEST_RANKED_ROW] = {0};
  int count = (length + LANES - 1) / LANES;
  for (int i = 0; i < count * LANES; i++)
    groups[i / LANES][i % LANES] = i < length ? row[i].column : INT32_MAX;
  for (int i = 0; i < length; i++) {
    lanes smaller = {0};
    for (int group = 0; group < count; group++)
      smaller -= groups[group] < row[i].column;
    int place = smaller[0] + smaller[1] + smaller[2] + smaller[3];
    place += ties[place]++;
    columns[place] = row[i].column;
    positions[place] = row[i].position;
  }
}

/* Stores the row's columns and positions in order. Returns how many of its entries are repeats. */
static int64_t sort_row(const assembly *job, int64_t number) {
  int32_t first = job->offsets[number], length = job->offsets[number + 1] - first;
  int32_t *columns = job->columns + first, *positions = job->positions + first, repeats = 0;
  entry *row = job->entries + first;
  bool in_order = true;
  for (int32_t i = 1; i < length; i++)
    in_order &= row[i - 1].column < row[i].column;
  if (!in_order && length <= LONGEST_RANKED_ROW) {
    place_by_rank(row, length, columns, positions);
  } else {
    if (!in_order)
      qsort(row, (size_t)length, sizeof *row, compare_entries);
    for (int32_t i = 0; i < length; i++) {
      columns[i] = row[i].column;
      positions[i] = row[i].position;
    }
  }
  for (int32_t i = 1; i < length && !in_order; i++)
    repeats += columns[i - 1] == columns[i];
  return repeats;
}

static int64_t sort_rows(const assembly *job, int parts) {
  int64_t repeats = 0;
#pragma omp parallel for num_threads(spg_team_size(parts)) schedule(dynamic, 256)                  \
    reduction(+ : repeats)
  for (int64_t row = 0; row < job->rows; row++)
    repeats += sort_row(job, row);
  return repeats;
}

/* Keeps each column of a row once, and stores where its run of entries starts. */
static void merge_repeats(const assembly *job, int32_t *starts) {
  int32_t kept = 0, k = 0;
  for (int64_t row = 0; row < job->rows; row++) {
    for (int32_t previous = -1; k < job->offsets[row + 1]; k++)
      if (job->columns[k] != previous) {
        previous = job->columns[kept] = job->columns[k];
        starts[kept++] = k;
      }
    job->offsets[row + 1] = kept;
  }
  starts[kept] = k;
}

static spargel_status group_by_rows(spg_arena *scratch, spg_triplets *triplets, int parts,
                                    assembly *job, spg_array *entries) {
  SPG_TRY(spg_arena_alloc(scratch, SPARGEL_I32, 2 * job->count, entries));
  job->entries = spg_data(*entries);
  count_rows(job, triplets->row_indices);
  parts = job->rows_ascend ? parts : (int)spg_min(parts, MOST_DEALERS);
#pragma omp parallel for num_threads(spg_team_size(parts))
  for (int part = 0; part < parts; part++)
    deal(job, triplets, spg_part_start(job->rows, parts, part),
         spg_part_start(job->rows, parts, part + 1));
  free(triplets->row_indices);
  free(triplets->column_indices);
  triplets->row_indices = triplets->column_indices = NULL;
  return spg_checkpoint(scratch->context, "sorting", 0.5);
}

static spargel_status fill_csr(spg_arena *scratch, spg_triplets *triplets, spargel_matrix *csr) {
  spargel_context *context = scratch->context;
  assembly job = {.rows = triplets->rows, .count = triplets->count};
  int parts = spg_part_count(context->threads, job.count, ENTRIES_WORTH_A_THREAD);
  spg_array entries, values;
  spg_value_map map = {0};
  SPG_TRY(spg_arena_alloc(&csr->arena, SPARGEL_I32, job.rows + 1, &csr->offsets));
  job.offsets = spg_data(csr->offsets);
  SPG_TRY(group_by_rows(scratch, triplets, parts, &job, &entries));
  SPG_TRY(spg_arena_alloc(&csr->arena, SPARGEL_I32, job.count, &csr->column_indices));
  SPG_TRY(spg_arena_alloc(scratch, SPARGEL_I32, job.count, &map.positions));
  job.columns = spg_data(csr->column_indices);
  job.positions = spg_data(map.positions);
  csr->entries = job.count - sort_rows(&job, parts);
  spg_arena_drop(scratch, entries);
  if (csr->entries < job.count) {
    SPG_TRY(spg_arena_alloc(scratch, SPARGEL_I32, csr->entries + 1, &map.starts));
    merge_repeats(&job, spg_data(map.starts));
    csr->column_indices = spg_array_slice(csr->column_indices, 0, csr->entries);
  }
  SPG_TRY(spg_arena_wrap(scratch, "values", triplets->values, triplets->value_type, job.count,
                         &values));
  SPG_TRY(spg_arena_alloc(&csr->arena, values.type, csr->entries, &csr->values));
  SPG_TRY(spg_gather(context, values, map, csr->values));
  return spg_longest_row(context, csr->offsets, &csr->longest_row);
}

static spargel_status assemble_on_cpu(spargel_context *context, spg_triplets *triplets,
                                      spargel_matrix **matrix) {
  spargel_matrix *csr;
  SPG_TRY(spg_matrix_new(context, &csr));
  csr->format = SPARGEL_CSR;
  csr->block = 1;
  csr->index_type = SPARGEL_I32;
  csr->rows = triplets->rows;
  csr->cols = triplets->cols;
  csr->sorted = true;
  spg_arena scratch = {.context = context};
  spargel_status status = fill_csr(&scratch, triplets, csr);
  spg_arena_free(&scratch);
  if (status == SPARGEL_OK)
    *matrix = csr;
  else
    spargel_matrix_destroy(csr);
  return status;
}

static spargel_status convert_from_coo(spargel_context *context, spg_triplets *triplets,
                                       const spargel_convert_options *options,
                                       spargel_matrix **matrix) {
  spargel_matrix_desc desc = {.size = sizeof desc,
                              .format = SPARGEL_COO,
                              .value_type = triplets->value_type,
                              .index_type = triplets->index_type,
                              .rows = triplets->rows,
                              .cols = triplets->cols,
                              .entries = triplets->count,
                              .row_indices = triplets->row_indices,
                              .column_indices = triplets->column_indices,
                              .values = triplets->values};
  spargel_matrix *coo;
  SPG_TRY(spargel_matrix_create(context, &desc, &coo));
  spg_triplets_free(triplets); /* before the sort, where memory peaks */
  spargel_status status = spargel_convert(context, coo, options, matrix, NULL);
  spargel_matrix_destroy(coo);
  return status;
}

spargel_status spg_assemble_triplets(spargel_context *context, spg_triplets *triplets,
                                     spargel_type index_type, spargel_matrix **matrix) {
  bool hypersparse = triplets->is_hypersparse;
  bool narrow = triplets->index_type == SPARGEL_I32 && index_type != SPARGEL_I64 &&
                triplets->count <= INT32_MAX;
  if (context->info.backend == SPARGEL_BACKEND_CPU && narrow && !hypersparse && triplets->count > 0)
    return assemble_on_cpu(context, triplets, matrix);
  spargel_convert_options options = {.size = sizeof options,
                                     .format = hypersparse ? SPARGEL_COO : SPARGEL_CSR,
                                     .index_type = index_type};
  return convert_from_coo(context, triplets, &options, matrix);
}
