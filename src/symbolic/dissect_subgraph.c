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
  spg_pool_free(&part->coarse_pool);
  spg_pool_free(&pool);
}

/* For each side and the separator, an amount in one part of the vertices or in all before it. */
typedef struct {
  int32_t vertices[3], edge_ends[3];
} tally;

/* Three passes over the parts count, number and copy their vertices. */
typedef struct {
  spg_subgraph *whole, **halves;
  const uint8_t *sides;
  int parts;
  int32_t part_size;
  int32_t *numbers;           /* of each vertex within its side, or -1 in the separator */
  int32_t *labels;            /* what each is in the whole graph */
  int32_t *coarse_numbers[2]; /* of each coarse vertex, in each half that has a coarse graph */
  tally *tallies;             /* of the parts before each, and then of all */
} splitter;

static int32_t first_of_part(const splitter *job, int part) {
  return (int32_t)spg_min((int64_t)part * job->part_size, job->whole->graph.vertices);
}

/* The edges from a side to the separator are taken off later. */
static spargel_status count_part(void *data, int part) {
  const splitter *job = data;
  int32_t first = first_of_part(job, part), last = first_of_part(job, part + 1);
  int32_t zeros = 0, ones = 0, ends_of_zeros = 0, ends_of_ones = 0;
  for (int32_t v = first; v < last; v++) {
    int32_t degree = spg_degree(&job->whole->graph, v);
    zeros += job->sides[v] == 0;
    ones += job->sides[v] == 1;
    ends_of_zeros += degree * (job->sides[v] == 0);
    ends_of_ones += degree * (job->sides[v] == 1);
  }
  job->tallies[part + 1] =
      (tally){{zeros, ones, last - first - zeros - ones}, {ends_of_zeros, ends_of_ones}};
  memcpy(job->labels + first, job->whole->order + first, (size_t)(last - first) * sizeof(int32_t));
  return SPARGEL_OK;
}

/* Also sorts the subgraph's run by side. The separator is listed by its vertices' own numbers. */
static spargel_status number_part(void *data, int part) {
  const splitter *job = data;
  const int32_t *counts = job->tallies[job->parts].vertices, *before = job->tallies[part].vertices;
  int32_t *order = job->whole->order, *separator = order + counts[0] + counts[1] + before[2];
  int32_t zeros = before[0], ones = before[1], first_one = counts[0];
  for (int32_t v = first_of_part(job, part), last = first_of_part(job, part + 1); v < last; v++) {
    int32_t side = job->sides[v];
    if (side == SPG_SEPARATOR) {
      job->numbers[v] = -1;
      *separator++ = v;
      continue;
    }
    int32_t number = job->numbers[v] = zeros + side * (ones - zeros);
    order[number + side * first_one] = job->labels[v];
    ones += side;
    zeros += 1 - side;
  }
  return SPARGEL_OK;
}

static void remove_separator(const splitter *job) {
  const spg_weighted_graph *graph = &job->whole->graph;
  int32_t *order = job->whole->order;
  for (int32_t place = graph->vertices - job->tallies[job->parts].vertices[SPG_SEPARATOR];
       place < graph->vertices; place++) {
    for (int32_t k = graph->offsets[order[place]]; k < graph->offsets[order[place] + 1]; k++) {
      int32_t u = graph->neighbours[k];
      job->tallies[u / job->part_size + 1].edge_ends[job->sides[u]]--;
    }
    order[place] = job->labels[order[place]];
  }
}

/* Lists their edges from `end` on, and returns the new end. */
static int32_t copy_rows(const splitter *job, int side, const int32_t *members, int count,
                         int32_t end) {
  const spg_weighted_graph from = job->whole->graph, to = job->halves[side]->graph;
  const int32_t *numbers = job->numbers;
  int32_t first = numbers[members[0]];
  for (int m = 0; m < count; m++) {
    for (int32_t k = from.offsets[members[m]], stop = from.offsets[members[m] + 1]; k < stop; k++)
      if (numbers[from.neighbours[k]] >= 0)
        to.neighbours[end++] = numbers[from.neighbours[k]];
    to.offsets[first + m + 1] = end;
    to.weights[first + m] = from.weights[members[m]];
  }
  for (int k = 0; k < job->halves[side]->distances.count; k++) {
    const int32_t *distances = job->whole->distances.from[k];
    int32_t *copies = job->halves[side]->distances.from[k] + first;
    for (int m = 0; m < count; m++)
      copies[m] = distances[members[m]];
  }
  int32_t *owners = job->halves[side]->owners;
  for (int m = 0; owners && m < count; m++)
    owners[first + m] = job->coarse_numbers[side][job->whole->owners[members[m]]];
  return end;
}

/* The sides may be mixed at random, so each run of vertices is first sorted by side. */
static spargel_status copy_part(void *data, int part) {
  enum { RUN = 256 };
  const splitter *job = data;
  tally next = job->tallies[part];
  int32_t members[2][RUN] = {{0}}, last = first_of_part(job, part + 1);
  for (int32_t v = first_of_part(job, part); v < last;) {
    int counts[2] = {0, 0};
    for (int32_t end = v + (int32_t)spg_min(last - v, RUN); v < end; v++) {
      members[0][counts[0]] = members[1][counts[1]] = v;
      counts[0] += job->sides[v] == 0;
      counts[1] += job->sides[v] == 1;
    }
    for (int side = 0; side < 2; side++)
      if (counts[side] > 0 && job->halves[side]->graph.offsets)
        next.edge_ends[side] =
            copy_rows(job, side, members[side], counts[side], next.edge_ends[side]);
  }
  return SPARGEL_OK;
}

static spargel_status make_half(const splitter *job, int side, int32_t weight) {
  const tally *all = &job->tallies[job->parts];
  const spg_subgraph *whole = job->whole;
  /* Its own search will take the place of the oldest distances. */
  spg_subgraph model = {.graph = {all->vertices[side], .total_weight = weight},
                        .order = whole->order + (side ? all->vertices[0] : 0),
                        .distances = {(int)spg_min(whole->distances.count, SPG_DISTANCES - 1)},
                        .plan =
                            spg_plan_half(&whole->plan, &whole->costs, side, all->vertices[side]),
                        .depth = whole->depth + 1,

                        .threads = whole->threads};
  SPG_TRY(spg_new_subgraph(&model, &job->halves[side]));
  spg_subgraph *half = job->halves[side];
  if (half->graph.vertices <= SPG_LARGEST_LEAF)
    return SPARGEL_OK;
  SPG_NEW(&half->pool, half->graph.offsets, half->graph.vertices + INT64_C(1));
  SPG_NEW(&half->pool, half->graph.neighbours, all->edge_ends[side]);
  SPG_NEW(&half->pool, half->graph.weights, half->graph.vertices);
  for (int k = 0; k < half->distances.count; k++)
    SPG_NEW(&half->pool, half->distances.from[k], half->graph.vertices);
  return SPARGEL_OK;
}

static spargel_status restrict_coarse(void *data, int side) {
  const splitter *job = data;
  spg_subgraph *half = job->halves[side];
  if (half->plan.method == SPG_BY_LEVELS)
    return SPARGEL_OK;
  half->halves_inherit = true;
  SPG_NEW(&half->pool, half->owners, half->graph.vertices);
  return spg_restrict_coarse(&half->pool, &job->whole->coarse, job->coarse_numbers[side],
                             &half->coarse);
}

static spargel_status split_coarse(splitter *job) {
  spg_subgraph *whole = job->whole;
  if (!whole->halves_inherit || (job->halves[0]->plan.method == SPG_BY_LEVELS &&
                                 job->halves[1]->plan.method == SPG_BY_LEVELS))
    return SPARGEL_OK;
  int64_t count = whole->coarse.vertices;
  int32_t *weights; /* of the coarse vertices, on each side and in the separator */
  SPG_NEW(&whole->pool, weights, 3 * count);
  for (int32_t v = 0; v < whole->graph.vertices; v++)
    weights[job->sides[v] * count + whole->owners[v]] += whole->graph.weights[v];
  job->coarse_numbers[0] = weights;
  job->coarse_numbers[1] = weights + count;
  return spg_run_tasks(job->parts, 2, restrict_coarse, job);
}

spargel_status spg_split_subgraph(spg_subgraph *whole, const spg_bisection *bisection,
                                  spg_subgraph *halves[2]) {
  int32_t count = whole->graph.vertices;
  int parts = spg_task_count(whole->threads, spg_edge_ends(&whole->graph));
  splitter job = {whole, halves, bisection->sides, parts, (int32_t)spg_divide_up(count, parts)};
  SPG_NEW(&whole->pool, job.numbers, count);
  SPG_NEW(&whole->pool, job.labels, count);
  SPG_NEW(&whole->pool, job.tallies, parts + 1);
  SPG_TRY(spg_run_tasks(parts, parts, count_part, &job));
  for (int part = 0; part < parts; part++)
    for (int side = 0; side <= SPG_SEPARATOR; side++)
      job.tallies[part + 1].vertices[side] += job.tallies[part].vertices[side];
  SPG_TRY(spg_run_tasks(parts, parts, number_part, &job));
  remove_separator(&job);
  for (int side = 0; side < 2; side++) {
    for (int part = 0; part < parts; part++)
      job.tallies[part + 1].edge_ends[side] += job.tallies[part].edge_ends[side];
    SPG_TRY(make_half(&job, side, bisection->weights[side]));
  }
  SPG_TRY(split_coarse(&job));
  return spg_run_tasks(parts, parts, copy_part, &job);
}
