/* Refinement of a vertex separator, by the rules of dissection_rules.h. As in Fiduccia-Mattheyses
 * refinement (Ashcraft and Liu 1994), a pass moves vertices to one side, best first and also at a
 * loss. But it moves many at once, and the next pass goes on from where it ended and takes back
 * what did not pay, as in Jet (Gilbert et al. 2024). The best state of any round is the result. */
#include <stdlib.h>
#include <string.h>

#include "symbolic/dissect_separator.h"

typedef struct {
  spg_weighted_graph graph;
  const int32_t *labels;
  int patience;
  int shift; /* that rounds the gains */
  spg_bisection now;
  int pass, rounds;
  int to;                         /* the side that this pass moves vertices to */
  int32_t *members, member_count; /* of the separator */
  int32_t *movers;
  int32_t *gains; /* these two are right only in the separator */
  uint8_t *noises;
  int64_t best_cost;
  int32_t best_weights[3];
  int32_t *changed, change_count; /* the vertices that have moved since the best state */
  uint8_t *best_sides;            /* 1 more than the side that each of those had then, or else 0 */
} refiner;

static inline void change_side(refiner *job, int32_t v, int from, int to) {
  job->changed[job->change_count] = v;
  job->change_count += !job->best_sides[v];
  job->best_sides[v] = job->best_sides[v] ? job->best_sides[v] : (uint8_t)(from + 1);
  job->now.sides[v] = (uint8_t)to;
  job->now.weights[from] -= job->graph.weights[v];
  job->now.weights[to] += job->graph.weights[v];
}

static inline void set_gain(refiner *job, int32_t v, int32_t gain) {
  job->gains[v] = gain;
  job->noises[v] = (uint8_t)spg_noise((uint32_t)spg_through(job->labels, v), (uint32_t)job->pass);
}

static void find_gains(refiner *job) {
  const spg_weighted_graph graph = job->graph;
  const uint8_t *sides = job->now.sides, from = !job->to;
  for (int32_t m = 0; m < job->member_count; m++) {
    int32_t v = job->members[m], gain = graph.weights[v];
    for (int32_t k = graph.offsets[v], end = graph.offsets[v + 1]; k < end; k++)
      gain -= graph.weights[graph.neighbours[k]] & -(sides[graph.neighbours[k]] == from);
    set_gain(job, v, gain);
  }
}

static inline void pull_in(refiner *job, int32_t v) {
  const spg_weighted_graph graph = job->graph;
  const uint8_t *sides = job->now.sides, from = !job->to;
  int32_t *gains = job->gains, weight = graph.weights[v], gain = weight;
  change_side(job, v, from, SPG_SEPARATOR);
  job->members[job->member_count++] = v;
  for (int32_t k = graph.offsets[v], end = graph.offsets[v + 1]; k < end; k++) {
    int32_t u = graph.neighbours[k];
    gain -= graph.weights[u] & -(sides[u] == from);
    gains[u] += weight & -(sides[u] == SPG_SEPARATOR);
  }
  set_gain(job, v, gain);
}

/* Takes the members of the highest priority off their list, and returns how many they are. */
static int32_t choose_movers(refiner *job) {
  int32_t *members = job->members, *movers = job->movers, count = job->member_count;
  int32_t highest = INT32_MIN, moving = 0, staying = 0;
  for (int32_t m = 0; m < count; m++) {
    movers[m] = spg_move_priority(job->gains[members[m]] >> job->shift, job->noises[members[m]]);
    highest = movers[m] > highest ? movers[m] : highest;
  }
  for (int32_t m = 0; m < count; m++) {
    bool moves = movers[m] == highest;
    movers[moving] = members[staying] = members[m];
    moving += moves;
    staying += !moves;
  }
  job->member_count = staying;
  return moving;
}

/* Returns the number of moves. */
static int32_t run_round(refiner *job) {
  const spg_weighted_graph graph = job->graph;
  const uint8_t *sides = job->now.sides, from = !job->to;
  int32_t moves = choose_movers(job);
  for (int32_t m = 0; m < moves; m++) {
    int32_t v = job->movers[m];
    change_side(job, v, SPG_SEPARATOR, job->to);
    if (job->gains[v] == graph.weights[v])
      continue;
    for (int32_t k = graph.offsets[v], end = graph.offsets[v + 1]; k < end; k++)
      if (sides[graph.neighbours[k]] == from)
        pull_in(job, graph.neighbours[k]);
  }
  return moves;
}

static void keep_as_best(refiner *job, int64_t cost) {
  job->best_cost = cost;
  memcpy(job->best_weights, job->now.weights, sizeof job->best_weights);
  while (job->change_count > 0)
    job->best_sides[job->changed[--job->change_count]] = 0;
}

static void run_pass(refiner *job, int64_t most_idle_moves) {
  int32_t idle_rounds = 0;
  int64_t cost = spg_bisection_cost(job->now.weights), least = cost, idle_moves = 0;
  find_gains(job);
  for (int32_t round = 0;
       job->member_count > 0 && idle_rounds < job->patience && idle_moves < most_idle_moves &&
       !spg_pass_must_end(round, job->rounds, cost, least);
       round++) {
    idle_moves += run_round(job);
    idle_rounds++;
    job->rounds++;
    cost = spg_bisection_cost(job->now.weights);
    if (cost < least) {
      least = cost;
      idle_moves = idle_rounds = 0;
    }
    if (cost < job->best_cost)
      keep_as_best(job, cost);
  }
}

static void refine(refiner *job) {
  keep_as_best(job, spg_bisection_cost(job->now.weights));
  job->to = job->now.weights[1] < job->now.weights[0];
  for (int idle = 0;
       job->pass < SPG_MOST_PASSES && job->rounds < SPG_MOST_ROUNDS && idle < SPG_MOST_IDLE_PASSES;
       job->pass++) {
    int64_t before = job->best_cost;
    run_pass(job, spg_most_idle_moves(job->member_count, idle));
    idle = spg_pass_has_gained(before, job->best_cost) ? 0 : idle + 1;
    job->to = !job->to;
  }
  for (int32_t k = 0; k < job->change_count; k++)
    job->now.sides[job->changed[k]] = job->best_sides[job->changed[k]] - 1;
}

spargel_status spg_refine_separator(const spg_weighted_graph *graph, const int32_t *labels,
                                    int patience, spg_bisection *bisection) {
  size_t count = (size_t)graph->vertices + 1;
  int32_t *block = spg_host_resize(NULL, (int64_t)count, 4 * sizeof *block + 2);
  if (!block)
    return SPARGEL_OUT_OF_MEMORY;
  refiner job = {*graph,
                 labels,
                 patience,
                 .now = *bisection,
                 .members = block,
                 .movers = block + count,
                 .changed = block + 2 * count,
                 .gains = block + 3 * count,
                 .best_sides = (uint8_t *)(block + 4 * count)};
  job.noises = job.best_sides + count;
  memset(job.gains, 0, count * (sizeof *job.gains + sizeof *job.best_sides));
  /* The weights of a coarse graph vary so much that few gains would be equal. */
  while (!labels && graph->total_weight / graph->vertices >> job.shift > 2)
    job.shift++;
  for (int32_t v = 0; v < graph->vertices; v++)
    if (bisection->sides[v] == SPG_SEPARATOR)
      job.members[job.member_count++] = v;
  refine(&job);
  memcpy(bisection->weights, job.best_weights, sizeof job.best_weights);
  free(block);
  return SPARGEL_OK;
}
