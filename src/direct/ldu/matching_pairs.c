/* The 2 x 2 pivots of a symmetric matrix, from the cycles of a matching (Duff and Pralet, 2005).
 * Neighbours in a cycle are joined by a large entry. A pair is ordered as one node, which costs
 * fill, so the pairs are chosen to cover the poor diagonal entries with the least of it. */
#include <math.h>

#include "direct/ldu/matching.h"

/* Penalties for a way to split a cycle. A pair's is the number of zeros that it stores, and that of
 * a poor pivot which stays alone outweighs them. */
#define POOR_PIVOT 0x1p32

typedef struct {
  const spg_cost_graph *graph;
  int32_t poor;
  int32_t *marks;
  int32_t *nodes, length; /* of the cycle in hand */
  double *alone, *paired; /* the penalties of each node, and of its pair with the next */
  double *least;          /* the least penalty of the first so many nodes */
} splitter;

static double penalty_alone(const splitter *s, int32_t node) {
  enum { WORST = 64 * SPG_COST_OF_A_BIT };
  int32_t cost = spg_cost_at(s->graph, node, node);
  return cost <= s->poor ? 0 : POOR_PIVOT * (double)spg_min(cost, WORST);
}

/* Counts the other rows in which just one of the two columns has an entry. */
static double penalty_paired(splitter *s, int32_t a, int32_t b) {
  const spg_cost_graph *graph = s->graph;
  if (spg_cost_at(graph, b, a) == SPG_NO_ENTRY)
    return INFINITY;
  double zeros = 0;
  for (int32_t k = graph->offsets[a]; k < graph->offsets[a + 1]; k++) {
    s->marks[graph->rows[k]] = a;
    zeros += graph->rows[k] != a && graph->rows[k] != b;
  }
  for (int32_t k = graph->offsets[b]; k < graph->offsets[b + 1]; k++)
    if (graph->rows[k] != a && graph->rows[k] != b)
      zeros += s->marks[graph->rows[k]] == a ? -1 : 1;
  return 1 + zeros;
}

/* Cuts the cycle open before node `first`, and returns the least penalty of that path. */
static double split_path(splitter *s, int32_t first) {
  s->least[0] = 0;
  for (int32_t k = 1; k <= s->length; k++) {
    s->least[k] = s->least[k - 1] + s->alone[(first + k - 1) % s->length];
    if (k > 1)
      s->least[k] = fmin(s->least[k], s->least[k - 2] + s->paired[first + k - 2]);
  }
  return s->least[s->length];
}

/* A node is not paired with both its neighbours, so the best split has a cut on one side of it. */
static void split_cycle(splitter *s, int32_t *partners) {
  for (int32_t k = 0; k < s->length; k++) {
    s->alone[k] = penalty_alone(s, s->nodes[k]);
    s->paired[k] = penalty_paired(s, s->nodes[k], s->nodes[(k + 1) % s->length]);
  }
  double before = split_path(s, 0);
  int32_t first = split_path(s, 1) < before;
  split_path(s, first);
  for (int32_t k = s->length; k > 1; k--) {
    int32_t last = (first + k - 1) % s->length;
    if (s->least[k] == s->least[k - 1] + s->alone[last])
      continue;
    int32_t a = s->nodes[first + k - 2], b = s->nodes[last];
    partners[a] = b;
    partners[b] = a;
    k--;
  }
}

/* Most cycles have one or two nodes, and leave no choice but whether to pair those. Returns the
 * number of nodes in longer ones. */
static int32_t split_short_cycles(const splitter *s, const int32_t *row_of, bool *is_done,
                                  int32_t *partners) {
  const spg_cost_graph *graph = s->graph;
  int32_t left = 0;
#pragma omp parallel for reduction(+ : left) num_threads(spg_team_size(graph->threads))
  for (int32_t j = 0; j < graph->order; j++) {
    int32_t other = row_of[j];
    is_done[j] = row_of[other] == j;
    left += !is_done[j];
    bool is_pair = is_done[j] && other != j && penalty_alone(s, j) + penalty_alone(s, other) > 0 &&
                   (spg_cost_at(graph, other, j) != SPG_NO_ENTRY ||
                    spg_cost_at(graph, j, other) != SPG_NO_ENTRY);
    partners[j] = is_pair ? other : -1;
  }
  return left;
}

spargel_status spg_pair_pivots(spg_pool *scratch, const spg_cost_graph *graph,
                               const int32_t *row_of, int32_t poor, int32_t *partners) {
  splitter s = {graph, poor};
  bool *is_done;
  SPG_NEW(scratch, is_done, graph->order);
  int32_t left = split_short_cycles(&s, row_of, is_done, partners);
  if (left == 0)
    return SPARGEL_OK;
  SPG_NEW(scratch, s.marks, graph->order);
  SPG_NEW(scratch, s.nodes, left);
  SPG_NEW(scratch, s.alone, left);
  SPG_NEW(scratch, s.paired, left);
  SPG_NEW(scratch, s.least, left + INT64_C(1));
  spg_fill_ints(s.marks, graph->order, -1);
  for (int32_t j = 0; j < graph->order; j++) {
    s.length = 0;
    for (int32_t node = j; !is_done[node]; node = row_of[node]) {
      is_done[node] = true;
      s.nodes[s.length++] = node;
    }
    if (s.length > 1)
      split_cycle(&s, partners);
  }
  return SPARGEL_OK;
}
