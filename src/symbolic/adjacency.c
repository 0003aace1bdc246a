/* Each vertex lists its own neighbours, once to count them and again to store them. */
#include "symbolic/adjacency.h"

enum { ENTRIES_A_CHECKPOINT = 1 << 27 };

typedef struct {
  int32_t vertex, count;
  int32_t *marks, stamp; /* a vertex that has the stamp is listed already */
  int32_t *neighbours;   /* NULL while they are only counted */
} listing;

typedef void neighbour_fn(const void *source, listing *list);

static void add_all(listing *list, const int32_t *items, int32_t count, const int32_t *map) {
  listing own = *list;
  own.marks[own.vertex] = own.stamp;
  for (int32_t k = 0; k < count; k++) {
    int32_t other = spg_through(map, items[k]);
    if (other < 0 || own.marks[other] == own.stamp)
      continue;
    own.marks[other] = own.stamp;
    if (own.neighbours)
      own.neighbours[own.count] = other;
    own.count++;
  }
  list->count = own.count;
}

static void add_row(listing *list, const spg_pattern *pattern, int32_t row, const int32_t *map) {
  add_all(list, pattern->columns + pattern->offsets[row], spg_row_length(pattern, row), map);
}

typedef struct {
  spargel_context *context;
  neighbour_fn *list;
  const void *source;
  int64_t work; /* the entries that one pass reads */
  int parts;
  int32_t *marks;
} builder;

static void list_part(const builder *job, int part, int64_t first, int64_t count,
                      const spg_pattern *graph) {
  int32_t *marks = job->marks + (int64_t)part * graph->rows;
  int64_t end = first + spg_part_start(count, job->parts, part + 1);
  for (int32_t v = (int32_t)(first + spg_part_start(count, job->parts, part)); v < end; v++) {
    listing list = {v, 0, marks, graph->columns ? -1 - v : 1 + v,
                    graph->columns ? graph->columns + graph->offsets[v] : NULL};
    job->list(job->source, &list);
    if (!graph->columns)
      graph->offsets[v + 1] = list.count;
  }
}

/* Lists all vertices in rounds, between which the work can be cancelled. While it counts, it also
 * sums the offsets. */
static spargel_status list_all(const builder *job, const spg_pattern *graph) {
  int rounds = (int)(job->work / ENTRIES_A_CHECKPOINT + 1);
  int64_t entries = 0;
  for (int round = 0; round < rounds; round++) {
    int64_t first = spg_part_start(graph->rows, rounds, round);
    int64_t end = spg_part_start(graph->rows, rounds, round + 1);
    if (round > 0)
      SPG_TRY(spg_checkpoint(job->context, "ordering", -1));
#pragma omp parallel for num_threads(                                                              \
        spg_team_size(spg_threads_for(job->context->threads, job->work)))
    for (int part = 0; part < job->parts; part++)
      list_part(job, part, first, end - first, graph);
    for (int64_t v = first; !graph->columns && v < end; v++)
      graph->offsets[v + 1] = (int32_t)(entries += graph->offsets[v + 1]);
    if (entries > INT32_MAX)
      return SPG_FAIL(SPARGEL_UNSUPPORTED, "the graph of A has too many edges for this ordering");
  }
  return SPARGEL_OK;
}

static spargel_status fill(builder *job, spg_pool *pool, spg_pool *scratch, spg_pattern *graph) {
  job->parts = spg_parts_for(job->context->threads, job->work);
  SPG_NEW(scratch, job->marks, (int64_t)job->parts * graph->rows);
  SPG_NEW(pool, graph->offsets, graph->rows + INT64_C(1));
  SPG_TRY(list_all(job, graph));
  SPG_NEW(pool, graph->columns, spg_entry_count(graph));
  return list_all(job, graph);
}

static spargel_status build(builder job, spg_pool *pool, int32_t vertices, spg_pattern *graph) {
  spg_pool scratch = {0};
  *graph = (spg_pattern){vertices, vertices};
  spargel_status status = fill(&job, pool, &scratch, graph);
  spg_pool_free(&scratch);
  return status;
}

typedef struct {
  spg_matched_pattern M;
  int32_t *row_vertices;
} sum_source;

/* Where a row equals its column, no marks are needed. */
static bool copy_symmetric_row(const spg_matched_pattern *M, listing *list) {
  int32_t v = list->vertex, length = spg_row_length(M->by_row, v), count = 0;
  const int32_t *row = M->by_row->columns + M->by_row->offsets[v];
  const int32_t *column = M->by_column->columns + M->by_column->offsets[v];
  if (M->matched_rows || length != spg_row_length(M->by_column, v))
    return false;
  int32_t partner = M->partners ? M->partners[v] : -1, differences = 0, partners = partner < 0;
#pragma omp simd reduction(| : differences, partners) reduction(+ : count)
  for (int32_t k = 0; k < length; k++) {
    differences |= row[k] ^ column[k];
    partners |= row[k] == partner;
    count += row[k] != v;
  }
  if (differences || !partners)
    return false;
  list->count = count;
  for (int32_t k = 0, *next = list->neighbours; next && k < length; k++)
    if (row[k] != v)
      *next++ = row[k];
  return true;
}

static void list_sum(const void *data, listing *list) {
  const sum_source *source = data;
  const spg_matched_pattern *M = &source->M;
  if (copy_symmetric_row(M, list))
    return;
  add_row(list, M->by_row, spg_through(M->matched_rows, list->vertex), NULL);
  add_row(list, M->by_column, list->vertex, source->row_vertices);
  if (M->partners)
    add_all(list, &M->partners[list->vertex], 1, NULL);
}

spargel_status spg_graph_of_sum(spargel_context *context, spg_pool *pool,
                                const spg_matched_pattern *M, spg_pattern *graph) {
  sum_source source = {*M};
  int32_t order = M->by_row->rows;
  if (M->matched_rows) {
    SPG_NEW(pool, source.row_vertices, order);
    spg_invert_on_threads(context->threads, M->matched_rows, order, source.row_vertices);
  }
  return build((builder){context, list_sum, &source, spg_entry_count(M->by_row)}, pool, order,
               graph);
}

static void list_columns(const void *data, listing *list) {
  const spg_pattern *by_row = data, *by_column = by_row + 1;
  for (int32_t k = by_column->offsets[list->vertex]; k < by_column->offsets[list->vertex + 1]; k++)
    if (!spg_is_dense(spg_row_length(by_row, by_column->columns[k]), by_row->cols))
      add_row(list, by_row, by_column->columns[k], NULL);
}

spargel_status spg_graph_of_columns(spargel_context *context, spg_pool *pool,
                                    const spg_pattern *by_row, const spg_pattern *by_column,
                                    spg_pattern *graph) {
  spg_pattern both[] = {*by_row, *by_column};
  return build(
      (builder){context, list_columns, both, spg_products_in_rows(context->threads, by_row)}, pool,
      by_row->cols, graph);
}

int64_t spg_products_in_rows(int threads, const spg_pattern *by_row) {
  int64_t products = 0;
#pragma omp parallel for reduction(+ : products)                                                   \
    num_threads(spg_team_size(spg_threads_for(threads, by_row->rows)))
  for (int32_t row = 0; row < by_row->rows; row++) {
    int64_t length = spg_row_length(by_row, row);
    products += spg_is_dense(length, by_row->cols) ? 0 : length * length;
  }
  return products;
}

typedef struct {
  const spg_pattern *whole;
  spg_contraction how;
} pair_source;

static void list_pair(const void *data, listing *list) {
  const pair_source *source = data;
  const spg_contraction *how = &source->how;
  int32_t member = how->members[list->vertex];
  add_row(list, source->whole, member, how->vertices);
  if (how->partners && how->partners[member] >= 0)
    add_row(list, source->whole, how->partners[member], how->vertices);
}

spargel_status spg_graph_of_pairs(spargel_context *context, spg_pool *pool,
                                  const spg_pattern *whole, const spg_contraction *how,
                                  spg_pattern *graph) {
  return build((builder){context, list_pair, &(pair_source){whole, *how}, spg_entry_count(whole)},
               pool, how->count, graph);
}
