/* The assignment problem, by shortest augmenting paths (Duff and Koster, 2001).
 *
 * The columns first bid for rows (Jonker and Volgenant, 1987), which needs no search and matches
 * most of them. Most other paths are short, and a search from one column finds each. Where they are
 * long, such searches would cross the same ground again and again. So they give up early, and then
 * one search from all the unmatched columns grows a forest, with a path in each tree that reaches
 * an unmatched row. */
#include "direct/ldu/matching.h"

enum { UNSEEN = -1, SETTLED = -2 }; /* places of rows that are not in the heap */

/* Dijkstra's algorithm on the rows. A step goes from a row to its matched column, and on to any row
 * of that column, and is as long as that entry's reduced cost. */
typedef struct {
  const spg_cost_graph *graph;
  spg_assignment *assignment;
  int64_t *distances;
  int32_t *from;  /* the column from which a row was reached */
  int32_t *roots; /* for a column, that of its tree */
  int32_t *ends;  /* for a root, the unmatched row that its tree has reached, or -1 */
  int32_t *heap, *places, heap_size;
  int32_t *settled, settled_count; /* in order of distance */
  int32_t next;                    /* the first of those whose column has not been scanned */
  int32_t open_trees;              /* those without an end */
  int64_t reach;                   /* the distance of the last row that was settled */
} search;

static void put(search *s, int32_t row, int32_t place) {
  s->heap[place] = row;
  s->places[row] = place;
}

static void sift_up(search *s, int32_t row, int32_t place) {
  for (; place > 0 && s->distances[s->heap[(place - 1) / 2]] > s->distances[row];
       place = (place - 1) / 2)
    put(s, s->heap[(place - 1) / 2], place);
  put(s, row, place);
}

static void remove_from_heap(search *s, int32_t place) {
  int32_t last = s->heap[--s->heap_size];
  if (place == s->heap_size)
    return;
  for (int64_t child; (child = 2 * (int64_t)place + 1) < s->heap_size; place = (int32_t)child) {
    child +=
        child + 1 < s->heap_size && s->distances[s->heap[child + 1]] < s->distances[s->heap[child]];
    if (s->distances[s->heap[child]] >= s->distances[last])
      break;
    put(s, s->heap[child], place);
  }
  sift_up(s, last, place);
}

/* The row's distance is final. */
static void settle(search *s, int32_t row) {
  if (s->places[row] >= 0)
    remove_from_heap(s, s->places[row]);
  s->places[row] = SETTLED;
  s->settled[s->settled_count++] = row;
  s->reach = s->distances[row];
  int32_t root = s->roots[s->from[row]], column = s->assignment->column_of[row];
  if (column >= 0) {
    s->roots[column] = root;
  } else if (s->ends[root] < 0) {
    s->ends[root] = row;
    s->open_trees--;
  }
}

/* A row at the present distance bypasses the heap, so ties are searched breadth first. A tree that
 * has its path sends every row through the heap, where the other trees can still take it. */
static void scan_column(search *s, int32_t column) {
  const spg_cost_graph *graph = s->graph;
  const spg_assignment *a = s->assignment;
  int64_t base = s->reach - a->column_duals[column];
  const int32_t *end = &s->ends[s->roots[column]];
  for (int32_t k = graph->offsets[column]; k < graph->offsets[column + 1]; k++) {
    int32_t row = graph->rows[k], place = s->places[row];
    if (place == SETTLED)
      continue;
    int64_t distance = base + graph->costs[k] - a->row_duals[row];
    bool is_next = distance == s->reach && *end < 0;
    if (!is_next && place != UNSEEN && distance >= s->distances[row])
      continue;
    s->distances[row] = distance;
    s->from[row] = column;
    if (is_next)
      settle(s, row);
    else
      sift_up(s, row, place == UNSEEN ? s->heap_size++ : place);
  }
}

/* Goes on until every tree has an end, no row is left, or a column would take the work past
 * `most_work`. */
static void grow_trees(search *s, int64_t most_work) {
  const int32_t *offsets = s->graph->offsets;
  for (int64_t work = 0; s->open_trees > 0;) {
    if (s->next < s->settled_count) {
      int32_t column = s->assignment->column_of[s->settled[s->next++]];
      if (column < 0)
        continue;
      if ((work += offsets[column + 1] - offsets[column]) > most_work)
        return;
      scan_column(s, column);
    } else if (s->heap_size > 0) {
      settle(s, s->heap[0]);
    } else {
      return;
    }
  }
}

/* Makes the reduced costs zero along the trees, and leaves none negative. */
static void update_duals(search *s) {
  spg_assignment *a = s->assignment;
  for (int32_t k = 0; k < s->settled_count; k++) {
    int32_t row = s->settled[k];
    a->row_duals[row] -= s->reach - s->distances[row];
    if (a->column_of[row] >= 0)
      a->column_duals[a->column_of[row]] += s->reach - s->distances[row];
  }
}

static void augment(search *s, int32_t row) {
  spg_assignment *a = s->assignment;
  while (row >= 0) {
    int32_t column = s->from[row], before = a->row_of[column];
    a->row_of[column] = row;
    a->column_of[row] = column;
    row = before;
  }
  a->size++;
}

static void clear(search *s) {
  for (int32_t k = 0; k < s->settled_count; k++)
    s->places[s->settled[k]] = UNSEEN;
  for (int32_t k = 0; k < s->heap_size; k++)
    s->places[s->heap[k]] = UNSEEN;
  s->settled_count = s->next = s->heap_size = 0;
  s->reach = 0;
}

/* Searches from some unmatched columns, and returns how many of them it has matched. */
static int32_t match_columns(search *s, const int32_t *columns, int32_t count, int64_t most_work) {
  s->open_trees = count;
  for (int32_t k = 0; k < count; k++) {
    s->roots[columns[k]] = columns[k];
    s->ends[columns[k]] = -1;
    scan_column(s, columns[k]);
  }
  grow_trees(s, most_work);
  int32_t matched = count - s->open_trees;
  if (matched > 0) {
    update_duals(s);
    for (int32_t k = 0; k < count; k++) {
      s->assignment->column_duals[columns[k]] += s->reach;
      if (s->ends[columns[k]] >= 0)
        augment(s, s->ends[columns[k]]);
    }
  }
  clear(s);
  return matched;
}

/* Gives each column its cheapest entry as its dual, and the diagonal if that is one such. */
static void start(const spg_cost_graph *graph, spg_assignment *a) {
  int32_t size = 0;
#pragma omp parallel for reduction(+ : size) num_threads(spg_team_size(graph->threads))
  for (int32_t j = 0; j < graph->order; j++) {
    int32_t least = spg_least_cost(graph, j);
    bool is_matched = least != SPG_NO_ENTRY && spg_cost_at(graph, j, j) == least;
    a->column_duals[j] = least;
    a->row_of[j] = a->column_of[j] = is_matched ? j : -1;
    size += is_matched;
  }
  a->size = size;
}

/* A column takes its cheapest row. If another holds that, the row's dual falls until the next
 * cheapest is as good. Returns the column that loses the row, or -1. A tie among rows that are held
 * is left to the searches. */
static int32_t bid(const spg_cost_graph *graph, spg_assignment *a, int32_t column) {
  enum { HIGHEST_BID = 64 * SPG_COST_OF_A_BIT };
  int64_t least = INT64_MAX, next = INT64_MAX;
  int32_t best = -1;
  for (int32_t k = graph->offsets[column], end = graph->offsets[column + 1]; k < end; k++) {
    int32_t row = graph->rows[k];
    int64_t cost = graph->costs[k] - a->row_duals[row];
    next = spg_min(next, spg_max(cost, least));
    if (cost < least || (cost == least && a->column_of[best] >= 0))
      best = row;
    least = spg_min(least, cost);
  }
  if (best < 0 || (next == least && a->column_of[best] >= 0))
    return -1;
  int32_t loser = a->column_of[best];
  int64_t raise = loser < 0 ? 0 : spg_min(next, least + HIGHEST_BID) - least;
  a->row_duals[best] -= raise;
  a->column_duals[column] = least + raise;
  a->row_of[column] = best;
  a->column_of[best] = column;
  if (loser >= 0)
    a->row_of[loser] = -1;
  a->size += loser < 0;
  return loser;
}

/* Small bids can go round in circles, so the rounds are few. */
static void hold_auction(const spg_cost_graph *graph, spg_assignment *a, int32_t *bidders) {
  enum { ROUNDS = 8 };
  int32_t count = 0;
  for (int32_t j = 0; j < graph->order; j++)
    if (a->row_of[j] < 0)
      bidders[count++] = j;
  for (int round = 0; round < ROUNDS; round++) {
    int32_t losers = 0;
    for (int32_t k = 0; k < count; k++)
      losers += (bidders[losers] = bid(graph, a, bidders[k])) >= 0;
    count = losers;
  }
}

static int32_t keep_unmatched(const spg_assignment *a, int32_t *columns, int32_t count) {
  int32_t kept = 0;
  for (int32_t k = 0; k < count; k++)
    if (a->row_of[columns[k]] < 0)
      columns[kept++] = columns[k];
  return kept;
}

/* Each round takes a few times the work of reading the matrix. */
static spargel_status match_all(spargel_context *context, search *s, int32_t *columns) {
  enum { READINGS = 4 };
  int32_t order = s->graph->order;
  for (int32_t j = 0; j < order; j++)
    columns[j] = j;
  int32_t count = keep_unmatched(s->assignment, columns, order);
  while (count > 0) {
    SPG_TRY(spg_checkpoint(context, "matching rows to columns", -1));
    int64_t most_work = READINGS * (int64_t)s->graph->offsets[order] / count;
    for (int32_t k = 0; k < count; k++)
      match_columns(s, &columns[k], 1, most_work);
    count = keep_unmatched(s->assignment, columns, count);
    if (match_columns(s, columns, count, INT64_MAX) == 0)
      break;
    count = keep_unmatched(s->assignment, columns, count);
  }
  return SPARGEL_OK;
}

/* Offers each row of a row's column the path through it, and puts those that come nearer in the
 * heap. If `is_shared`, it leaves the heap alone, and other threads may be doing the same. */
static void relax_column(search *s, int32_t from, int64_t reach, bool is_shared) {
  const spg_cost_graph *graph = s->graph;
  const spg_assignment *a = s->assignment;
  int32_t column = a->column_of[from];
  int64_t base = reach - a->column_duals[column];
  for (int32_t k = graph->offsets[column]; k < graph->offsets[column + 1]; k++) {
    int32_t row = graph->rows[k];
    int64_t distance = base + graph->costs[k] - a->row_duals[row], *known = &s->distances[row];
    int64_t before = __atomic_load_n(known, __ATOMIC_RELAXED);
    if (is_shared) {
      while (distance < before && !__atomic_compare_exchange_n(known, &before, distance, true,
                                                               __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        continue;
    } else if (distance < before) {
      *known = distance;
      sift_up(s, row, s->places[row] == UNSEEN ? s->heap_size++ : s->places[row]);
    }
  }
}

/* Bids and forests move duals further than they must. One more search, in which every row starts at
 * the distance of its dual from zero, brings them back. Most of its paths are short, so a few
 * sweeps over all rows come first. The distances are the same however the threads interleave. */
static spargel_status tighten_duals(spg_pool *pool, search *s) {
  enum { SWEEPS = 3 };
  spg_assignment *a = s->assignment;
  int32_t order = s->graph->order;
  int64_t *offered; /* the distance from which each row's column was last relaxed */
  SPG_NEW(pool, offered, order);
#pragma omp parallel for num_threads(spg_team_size(s->graph->threads))
  for (int32_t i = 0; i < order; i++) {
    s->distances[i] = -a->row_duals[i];
    offered[i] = INT64_MAX;
  }
  for (int sweep = 0; sweep < SWEEPS; sweep++) {
#pragma omp parallel for num_threads(spg_team_size(s->graph->threads))
    for (int32_t i = 0; i < order; i++) {
      int64_t reach = __atomic_load_n(&s->distances[i], __ATOMIC_RELAXED);
      if (reach < offered[i])
        relax_column(s, i, offered[i] = reach, true);
    }
  }
  for (int32_t i = 0; i < order; i++)
    if (s->distances[i] < offered[i])
      sift_up(s, i, s->heap_size++);
  while (s->heap_size > 0) {
    int32_t row = s->heap[0];
    remove_from_heap(s, 0);
    relax_column(s, row, s->distances[row], false);
  }
#pragma omp parallel for num_threads(spg_team_size(s->graph->threads))
  for (int32_t i = 0; i < order; i++) {
    a->row_duals[i] += s->distances[i];
    a->column_duals[a->column_of[i]] -= s->distances[i];
  }
  return SPARGEL_OK;
}

spargel_status spg_assign(spargel_context *context, spg_pool *pool, const spg_cost_graph *graph,
                          spg_assignment *assignment) {
  int32_t order = graph->order, *columns;
  search s = {graph, assignment};
  *assignment = (spg_assignment){0};
  int32_t **lists[] = {&assignment->row_of,
                       &assignment->column_of,
                       &columns,
                       &s.from,
                       &s.roots,
                       &s.ends,
                       &s.heap,
                       &s.places,
                       &s.settled};
  for (size_t k = 0; k < sizeof lists / sizeof *lists; k++)
    SPG_NEW(pool, *lists[k], order);
  SPG_NEW(pool, assignment->row_duals, order);
  SPG_NEW(pool, assignment->column_duals, order);
  SPG_NEW(pool, s.distances, order);
  spg_fill_ints(s.places, order, UNSEEN);
  start(graph, assignment);
  hold_auction(graph, assignment, columns);
  SPG_TRY(match_all(context, &s, columns));
  return assignment->size == order ? tighten_duals(pool, &s) : SPARGEL_OK;
}
