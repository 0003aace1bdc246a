/* Fiduccia-Mattheyses refinement of a vertex separator (Ashcraft and Liu 1994). A vertex that
 * leaves the separator for one side pulls its neighbours on the other side into it. A pass moves
 * vertices to one side only, best first and also at a loss, and then returns to the best state that
 * it saw. */
#include <stdlib.h>

#include "symbolic/dissect_separator.h"

/* The buckets hold gains from -44 to 19, in units of about a quarter of the mean weight. */
enum { BUCKETS = 64, EVEN_BUCKET = 44, MOST_PASSES = 12 };

/* A vertex of the separator, in the list of those with about its gain. */
typedef struct {
  int32_t gain; /* its weight, less that of the neighbours that it would pull in */
  int32_t previous, next;
} entry;

typedef struct {
  spg_weighted_graph graph;
  uint8_t *sides;
  int32_t *weights; /* of the sides */
  int to;           /* the side that this pass moves vertices to */
  int patience;
  int32_t *members; /* the separator when the pass began, and then each vertex that it pulled in */
  int32_t member_count;
  int32_t *moved;
  entry *entries;
  int shift; /* from a gain to its bucket */
  uint64_t occupied;
  int32_t heads[BUCKETS];
} refiner;

static inline int bucket_of(const refiner *job, int32_t gain) {
  return (int)spg_min(spg_max((int64_t)(gain >> job->shift) + EVEN_BUCKET, 0), BUCKETS - 1);
}

static inline void enqueue(refiner *job, int32_t v, int32_t gain) {
  int bucket = bucket_of(job, gain);
  int32_t next = job->occupied >> bucket & 1 ? job->heads[bucket] : -1;
  job->entries[v] = (entry){gain, -1, next};
  job->entries[next].previous = v;
  job->heads[bucket] = v;
  job->occupied |= UINT64_C(1) << bucket;
}

static inline void dequeue(refiner *job, int32_t v) {
  entry own = job->entries[v];
  job->entries[own.next].previous = own.previous;
  if (own.previous >= 0) {
    job->entries[own.previous].next = own.next;
    return;
  }
  int bucket = bucket_of(job, own.gain);
  job->heads[bucket] = own.next;
  job->occupied ^= (uint64_t)(own.next < 0) << bucket;
}

static inline int32_t gain_of(const refiner *job, int32_t v) {
  const spg_weighted_graph *graph = &job->graph;
  int32_t gain = graph->weights[v], from = !job->to;
  for (int32_t k = graph->offsets[v]; k < graph->offsets[v + 1]; k++)
    gain -= graph->weights[graph->neighbours[k]] & -(job->sides[graph->neighbours[k]] == from);
  return gain;
}

static inline void pull_in(refiner *job, int32_t v) {
  const spg_weighted_graph *graph = &job->graph;
  int32_t weight = graph->weights[v], gain = weight, from = !job->to;
  job->sides[v] = SPG_SEPARATOR;
  job->weights[from] -= weight;
  job->weights[SPG_SEPARATOR] += weight;
  job->members[job->member_count++] = v;
  for (int32_t k = graph->offsets[v], end = graph->offsets[v + 1]; k < end; k++) {
    int32_t u = graph->neighbours[k];
    gain -= graph->weights[u] & -(job->sides[u] == from);
    if (job->sides[u] == SPG_SEPARATOR) {
      dequeue(job, u);
      enqueue(job, u, job->entries[u].gain + weight);
    }
  }
  enqueue(job, v, gain);
}

static inline void move_out(refiner *job, int32_t v) {
  const spg_weighted_graph *graph = &job->graph;
  dequeue(job, v);
  job->sides[v] = (uint8_t)job->to;
  job->weights[job->to] += graph->weights[v];
  job->weights[SPG_SEPARATOR] -= graph->weights[v];
  if (job->entries[v].gain == graph->weights[v])
    return;
  for (int32_t k = graph->offsets[v]; k < graph->offsets[v + 1]; k++)
    if (job->sides[graph->neighbours[k]] == !job->to)
      pull_in(job, graph->neighbours[k]);
}

/* A state within a pass. */
typedef struct {
  int32_t moves, member_count;
  int32_t weights[3];
  double cost;
} snapshot;

static snapshot take_snapshot(const refiner *job, int32_t moves) {
  const int32_t *weights = job->weights;
  return (snapshot){
      moves, job->member_count, {weights[0], weights[1], weights[2]}, spg_bisection_cost(weights)};
}

static void return_to(refiner *job, const snapshot *best, int32_t moves) {
  for (int32_t k = best->moves; k < moves; k++)
    job->sides[job->moved[k]] = SPG_SEPARATOR;
  for (int32_t k = best->member_count; k < job->member_count; k++)
    job->sides[job->members[k]] = !job->to;
  job->member_count = 0;
  for (int32_t k = 0; k < best->member_count; k++) {
    job->members[job->member_count] = job->members[k];
    job->member_count += job->sides[job->members[k]] == SPG_SEPARATOR;
  }
  for (int side = 0; side <= SPG_SEPARATOR; side++)
    job->weights[side] = best->weights[side];
}

/* Returns whether the pass gained enough to be worth another. */
static bool run_pass(refiner *job) {
  snapshot best = take_snapshot(job, 0);
  double first_cost = best.cost;
  int32_t moves = 0, patience = (int32_t)spg_min(INT64_C(3) * job->member_count + 4,
                                                 job->patience + job->member_count / 2);
  job->occupied = 0;
  for (int32_t k = 0; k < job->member_count; k++)
    enqueue(job, job->members[k], gain_of(job, job->members[k]));
  while (job->occupied && moves - best.moves < patience) {
    int32_t v = job->moved[moves++] = job->heads[63 - __builtin_clzll(job->occupied)];
    move_out(job, v);
    snapshot now = take_snapshot(job, moves);
    if (now.cost < best.cost)
      best = now;
    else if (now.cost > 1.2 * best.cost)
      break;
  }
  return_to(job, &best, moves);
  return best.cost < 0.99 * first_cost;
}

spargel_status spg_refine_separator(const spg_weighted_graph *graph, int patience,
                                    spg_bisection *bisection) {
  int32_t count = graph->vertices;
  /* Entry -1 stands for the end of a list. */
  entry *block = spg_host_resize(NULL, count + INT64_C(1), sizeof(entry) + 2 * sizeof(int32_t));
  if (!block)
    return SPARGEL_OUT_OF_MEMORY;
  refiner job = {*graph, bisection->sides, bisection->weights, .patience = patience,
                 .entries = block + 1};
  job.members = (int32_t *)(job.entries + count);
  job.moved = job.members + count + 1;
  while (graph->total_weight / count >> job.shift > 4)
    job.shift++;
  for (int32_t v = 0; v < count; v++)
    if (job.sides[v] == SPG_SEPARATOR)
      job.members[job.member_count++] = v;
  job.to = job.weights[1] < job.weights[0];
  for (int pass = 0, failures = 0; pass < MOST_PASSES && failures < 2; pass++, job.to = !job.to)
    failures = run_pass(&job) ? 0 : failures + 1;
  free(block);
  return SPARGEL_OK;
}
