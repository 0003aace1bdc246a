/* Each half gets a copy of its edges, so that the deeper ones fit in a core's cache. */
#include "symbolic/dissect_subgraph.h"

#include <string.h>

#include "symbolic/tasks.h"

spargel_status spg_new_subgraph(const spg_subgraph *model, spg_subgraph **made) {
  spg_pool pool = {0};
  SPG_NEW(&pool, *made, 1);
  **made = *model;
  (*made)->pool = pool;
  return SPARGEL_OK;
}

void spg_free_subgraph(spg_subgraph *part) {
  spg_pool pool = part->pool;
  spg_pool_free(&pool);
}

typedef struct {
  spg_subgraph *whole, **halves;
  const spg_bisection *bisection;
  int32_t counts[2]; /* of the sides' vertices */
  int32_t *members;  /* of side 0, and then of side 1 */
  int32_t *numbers;  /* of each vertex within its side, or -1 in the separator */
  int32_t *lost;     /* how many neighbours each has in the separator */
  int32_t *vertices; /* what each is in the whole graph */
} splitter;

static void count_sides(splitter *job) {
  const uint8_t *sides = job->bisection->sides;
  int32_t zeros = 0, ones = 0;
  for (int32_t v = 0; v < job->whole->graph.vertices; v++) {
    zeros += sides[v] == 0;
    ones += sides[v] == 1;
  }
  job->counts[0] = zeros;
  job->counts[1] = ones;
}

static void sort_by_side(const splitter *job) {
  const spg_weighted_graph *graph = &job->whole->graph;
  int32_t *separator = job->whole->order + job->counts[0] + job->counts[1];
  for (int32_t v = 0, zeros = 0, ones = 0; v < graph->vertices; v++) {
    int32_t side = job->bisection->sides[v];
    if (side == SPG_SEPARATOR) {
      job->numbers[v] = -1;
      *separator++ = job->vertices[v];
      for (int32_t k = graph->offsets[v]; k < graph->offsets[v + 1]; k++)
        job->lost[graph->neighbours[k]]++;
      continue;
    }
    int32_t number = job->numbers[v] = side ? ones : zeros;
    job->members[number + side * job->counts[0]] = v;
    ones += side;
    zeros += 1 - side;
  }
}

typedef struct {
  const spg_subgraph *whole, *half;
  const int32_t *members, *numbers;
  int parts;
} copier;

static spargel_status copy_vertices(void *data, int part) {
  const copier *job = data;
  const spg_weighted_graph from = job->whole->graph, to = job->half->graph;
  const int32_t *members = job->members, *numbers = job->numbers;
  int32_t first = (int32_t)spg_part_start(to.vertices, job->parts, part);
  int32_t last = (int32_t)spg_part_start(to.vertices, job->parts, part + 1);
  int32_t *restrict listed = to.neighbours + to.offsets[first];
  for (int32_t v = first; v < last; v++) {
    to.weights[v] = from.weights[members[v]];
    for (int32_t k = from.offsets[members[v]], end = from.offsets[members[v] + 1]; k < end; k++)
      if (numbers[from.neighbours[k]] >= 0)
        *listed++ = numbers[from.neighbours[k]];
  }
  for (int k = 0; k < job->half->distances.count; k++)
    for (int32_t v = first; v < last; v++)
      job->half->distances.from[k][v] = job->whole->distances.from[k][members[v]];
  return SPARGEL_OK;
}

static spargel_status copy_half(const splitter *job, const int32_t *members, spg_subgraph *half) {
  spg_weighted_graph *graph = &half->graph;
  int32_t edges = 0;
  SPG_NEW(&half->pool, graph->offsets, graph->vertices + INT64_C(1));
  for (int32_t v = 0; v < graph->vertices; v++) {
    edges += spg_degree(&job->whole->graph, members[v]) - job->lost[members[v]];
    graph->offsets[v + 1] = edges;
  }
  SPG_NEW(&half->pool, graph->neighbours, edges);
  SPG_NEW(&half->pool, graph->weights, graph->vertices);
  /* Its own search will take the place of the oldest. */
  half->distances.count = (int)spg_min(half->distances.count, SPG_DISTANCES - 1);
  for (int k = 0; k < half->distances.count; k++)
    SPG_NEW(&half->pool, half->distances.from[k], graph->vertices);
  copier rows = {job->whole, half, members, job->numbers, spg_task_count(half->threads, edges)};
  return spg_run_tasks(rows.parts, rows.parts, copy_vertices, &rows);
}

static spargel_status make_half(void *data, int side) {
  const splitter *job = data;
  int32_t first = side * job->counts[0];
  spg_subgraph model = *job->whole;
  model.graph =
      (spg_weighted_graph){job->counts[side], .total_weight = job->bisection->weights[side]};
  model.order += first;
  model.seed = spg_scramble(model.seed + 1 + (uint64_t)side);
  SPG_TRY(spg_new_subgraph(&model, &job->halves[side]));
  for (int32_t v = 0; v < job->counts[side]; v++)
    model.order[v] = job->vertices[job->members[first + v]];
  if (job->counts[side] <= SPG_LARGEST_LEAF)
    return SPARGEL_OK;
  return copy_half(job, job->members + first, job->halves[side]);
}

spargel_status spg_split_subgraph(spg_subgraph *whole, const spg_bisection *bisection,
                                  spg_subgraph *halves[2]) {
  int32_t count = whole->graph.vertices;
  splitter job = {whole, halves, bisection};
  SPG_NEW(&whole->pool, job.members, INT64_C(4) * count);
  job.numbers = job.members + count;
  job.lost = job.numbers + count;
  job.vertices = job.lost + count;
  memcpy(job.vertices, whole->order, (size_t)count * sizeof *job.vertices);
  count_sides(&job);
  sort_by_side(&job);
  int threads = spg_task_count(whole->threads, spg_edge_ends(&whole->graph));
  return spg_run_tasks(threads, 2, make_half, &job);
}
