/* The fundamental supernodes are merged in two sweeps. From the leaves up, a front absorbs its
 * slowest children if that shortens the path through it. From the roots down, its small children
 * are packed together, and it absorbs any that cost more apart.
 *
 * Subtrees run side by side, and all are merged alike. So a change in the length of a path counts
 * in proportion to its subtree's share of the pivots. */
#include "symbolic/amalgamation.h"

#include <math.h>

/* Front 0 stands above the roots, and has no rows. As a link, 0 means none. */
typedef struct {
  int32_t pivots;
  int32_t updates; /* the other rows; only a bound, once siblings are merged */
  int64_t entries; /* of L, without the zeros that merging adds */
  int32_t first_child, last_child, sibling;
  int32_t next_in_heap;
  int32_t subtree; /* its pivots and those below it */
  double start;    /* the time of the slowest path to it from a leaf */
  int64_t load;    /* of its children, as load_of counts it */
} front;

/* The fronts before any are merged. Front f has the nodes after lasts[f + 1], up to lasts[f]. */
typedef struct {
  const spg_column_tree *tree;
  int32_t nodes;
  const bool *pairs;
  int32_t *owners; /* the front of each node */
  int32_t *lasts;
} exact_tree;

typedef struct {
  const spg_front_traits *device;
  const exact_tree *exact;
  int threads;
  int32_t tile; /* fronts are merged up to this size, whatever zeros that adds */
  int32_t count;
  front *fronts; /* front 0's subtree is the whole matrix */
  int32_t *merged_into;
  /* The fronts that are left, from listed[first] to listed[count - 1], each after its children. */
  int32_t *listed, first;
  int32_t *parents; /* for each place in that list, counted from `first` once all are there */
  double seconds;
} merger;

/* Unlike fmax, this is no call. */
static double later(double a, double b) {
  return a > b ? a : b;
}

static int64_t size_of(const front *f) {
  return (int64_t)f->pivots + f->updates;
}

static double stored_entries(const front *f) {
  return f->pivots * (f->updates + (f->pivots + 1) / 2.0);
}

/* Small children will be packed together, so each counts only in part. */
static int64_t load_of(const merger *job, const front *child) {
  return spg_min(size_of(child), job->tile / 2);
}

static void append_child(merger *job, int32_t parent, int32_t child) {
  front *f = &job->fronts[parent];
  *(f->first_child ? &job->fronts[f->last_child].sibling : &f->first_child) = child;
  f->last_child = child;
  f->load += load_of(job, &job->fronts[child]);
  job->fronts[child].sibling = 0;
}

/* Returns the first of the children, which are still linked to each other. */
static int32_t detach_children(front *f) {
  int32_t first = f->first_child;
  f->first_child = f->last_child = 0;
  f->load = 0;
  return first;
}

/* The front that two make together, but for the links. */
static front joined(const front *f, const front *other, int64_t updates) {
  front both = *f;
  both.pivots += other->pivots;
  both.updates = (int32_t)updates;
  both.entries += other->entries;
  both.load += other->load;
  return both;
}

static void merge(merger *job, int32_t into, int32_t from, int64_t updates) {
  front *f = &job->fronts[into], *other = &job->fronts[from];
  *f = joined(f, other, updates);
  job->merged_into[from] = into;
  if (!other->first_child)
    return;
  *(f->first_child ? &job->fronts[f->last_child].sibling : &f->first_child) = other->first_child;
  f->last_child = other->last_child;
}

static bool has_too_many_children(const merger *job, const front *f) {
  int64_t most = job->device->most_children;
  return most > 0 && f->load > most * (job->tile / 2);
}

/* Small fronts cost more to set up than to factorize, so they may hold more zeros. */
static bool has_few_zeros(const merger *job, const front *f) {
  double allowed = f->pivots <= job->tile / 2 ? 0.5 : f->pivots <= 2 * job->tile ? 0.2 : 0.05;
  return (double)f->entries >= (1 - allowed) * stored_entries(f);
}

static double share_of_pivots(const merger *job, const front *f) {
  return (double)f->subtree / job->fronts[0].subtree;
}

static double finish_of(const merger *job, const front *f) {
  const spg_front_traits *device = job->device;
  return f->start + device->level_seconds + device->front_seconds +
         f->pivots * device->pivot_seconds;
}

/* The work that absorbing a child saves, in seconds, or minus infinity if it is ruled out. Within a
 * tile, zeros cost nothing. */
static double saving_by_absorbing(const merger *job, const front *parent, const front *child) {
  const spg_front_traits *device = job->device;
  front both = joined(parent, child, parent->updates);
  double copied = (double)child->updates * child->updates / 2;
  double saving = device->front_seconds + copied * device->entry_seconds;
  if (size_of(&both) <= job->tile)
    return child->load > load_of(job, child) && has_too_many_children(job, &both) ? -INFINITY
                                                                                  : saving;
  double zeros = (double)child->pivots * (double)(size_of(parent) - child->updates);
  double flops = zeros * (double)(size_of(parent) + child->updates + child->pivots);
  if (zeros > 0 && !has_few_zeros(job, &both))
    return -INFINITY;
  return saving - flops * device->flop_seconds - zeros * device->entry_seconds;
}

/* The cost in seconds, but for a constant, if a front absorbs the children that finish this late.
 */
static double cost_of_absorbing(const merger *job, int32_t parent, double late) {
  const front *fronts = job->fronts;
  front trial = fronts[parent];
  double saving = 0;
  for (int32_t c = trial.first_child; c; c = fronts[c].sibling)
    trial.load -= finish_of(job, &fronts[c]) >= late ? load_of(job, &fronts[c]) : 0;
  for (int32_t c = trial.first_child; c && saving > -INFINITY; c = fronts[c].sibling) {
    double ready = finish_of(job, &fronts[c]);
    if (ready >= late) {
      saving += saving_by_absorbing(job, &trial, &fronts[c]);
      trial = joined(&trial, &fronts[c], trial.updates);
      ready = fronts[c].start;
    }
    trial.start = later(trial.start, ready);
  }
  return finish_of(job, &trial) * share_of_pivots(job, &trial) - saving;
}

/* It absorbs no child, or the slowest, or all that are within half a level of the slowest. */
static void absorb_slowest(merger *job, int32_t parent) {
  front *fronts = job->fronts, *f = &fronts[parent];
  double slowest = 0, late = INFINITY;
  for (int32_t c = f->first_child; c; c = fronts[c].sibling)
    slowest = later(slowest, finish_of(job, &fronts[c]));
  double choices[] = {slowest, slowest - finish_of(job, &(front){0}) / 2};
  double least = cost_of_absorbing(job, parent, late);
  for (int k = 0; k < (choices[1] < slowest ? 2 : 1); k++) {
    double cost = cost_of_absorbing(job, parent, choices[k]);
    if (cost < least) {
      least = cost;
      late = choices[k];
    }
  }
  for (int32_t c = detach_children(f), next; c; c = next) {
    double finish = finish_of(job, &fronts[c]);
    next = fronts[c].sibling;
    f->start = later(f->start, finish >= late ? fronts[c].start : finish);
    if (finish >= late)
      merge(job, parent, c, f->updates);
    else
      append_child(job, parent, c);
  }
}

/* Beyond a tile, siblings must have nearly the same rows, as under a wide border. */
static bool is_worth_packing(const merger *job, const front *both, int32_t fewer_updates) {
  if (has_too_many_children(job, both))
    return false;
  return size_of(both) <= job->tile || (both->pivots <= job->tile && has_few_zeros(job, both) &&
                                        fewer_updates >= both->updates - both->updates / 8);
}

/* Siblings have no entry in common, but their update rows are all among their parent's rows. One
 * front is open for children with few of those rows, and one for children with many. */
static void pack_children(merger *job, int32_t parent) {
  front *fronts = job->fronts;
  int32_t opened[2] = {0, 0};
  for (int32_t c = detach_children(&fronts[parent]), next; c; c = next) {
    next = fronts[c].sibling;
    int32_t *open = &opened[fronts[c].updates >= job->tile];
    const front *f = &fronts[*open], *child = &fronts[c];
    int64_t updates = spg_min((int64_t)f->updates + child->updates, size_of(&fronts[parent]));
    front both = joined(f, child, updates);
    if (*open && is_worth_packing(job, &both, (int32_t)spg_min(f->updates, child->updates))) {
      merge(job, *open, c, updates);
      continue;
    }
    append_child(job, parent, c);
    if (!*open || child->pivots < f->pivots || size_of(child) < size_of(f))
      *open = c;
  }
}

/* Whether it would cost a child little to pass on all of its parent's rows. */
static bool could_adopt(const merger *job, const front *child, int64_t rows) {
  return child->pivots <= job->tile && rows - child->updates <= job->tile;
}

/* A front would add a crowd of children in turn. So they become a heap, in which a child passes on
 * the update rows of those below it with its own. */
static void spread_children(merger *job, int32_t parent) {
  front *fronts = job->fronts;
  int32_t most = job->device->most_children, count = 0;
  int64_t rows = size_of(&fronts[parent]);
  for (int32_t c = fronts[parent].first_child; c; c = fronts[c].sibling)
    count += could_adopt(job, &fronts[c], rows);
  if (most == 0 || count <= 2 * most)
    return;
  int32_t adopter = 0, latest = 0;
  count = 0;
  for (int32_t c = detach_children(&fronts[parent]), next; c; c = next) {
    next = fronts[c].sibling;
    if (!could_adopt(job, &fronts[c], rows)) {
      append_child(job, parent, c);
      continue;
    }
    if (count > most && count % most == 0)
      adopter = fronts[adopter].next_in_heap;
    if (count >= most)
      fronts[adopter].updates = (int32_t)rows;
    append_child(job, count >= most ? adopter : parent, c);
    *(count++ ? &fronts[latest].next_in_heap : &adopter) = c;
    latest = c;
  }
}

/* An absorbed child's pivots lengthen the paths from its siblings, but adding it to its parent
 * would take about as long as two. Its own children are considered next. */
static void absorb_children(merger *job, int32_t parent) {
  front *fronts = job->fronts, *f = &fronts[parent];
  double pivot_seconds = job->device->pivot_seconds * share_of_pivots(job, f);
  for (int32_t c = detach_children(f), next; c; c = next) {
    next = fronts[c].sibling;
    pack_children(job, c);
    spread_children(job, c);
    if (saving_by_absorbing(job, f, &fronts[c]) < (fronts[c].pivots - 2) * pivot_seconds) {
      append_child(job, parent, c);
      continue;
    }
    if (fronts[c].first_child) {
      fronts[fronts[c].last_child].sibling = next;
      next = detach_children(&fronts[c]);
    }
    merge(job, parent, c, f->updates);
  }
}

static void list_children(merger *job, int32_t parent, int32_t place) {
  for (int32_t c = job->fronts[parent].first_child; c; c = job->fronts[c].sibling)
    job->first--;
  int32_t next = job->first;
  for (int32_t c = job->fronts[parent].first_child; c; c = job->fronts[c].sibling) {
    job->parents[next] = place;
    job->listed[next++] = c;
  }
}

static int32_t first_below(const exact_tree *exact, int32_t f) {
  return f ? exact->tree->firsts[exact->lasts[f]] : 0;
}

/* Its children's subtrees lie end to end before its own nodes. */
static void make_exact_front(merger *job, int32_t own) {
  const exact_tree *exact = job->exact;
  int32_t last = exact->lasts[own], before = exact->lasts[own + 1], first = first_below(exact, own);
  front f = {last - before, own ? exact->tree->counts[last] - 1 : 0, .subtree = last - first + 1};
  for (int32_t j = before + 1; j <= last; j++)
    f.entries += exact->tree->counts[j];
  for (int32_t j = before; j >= first; j = exact->tree->firsts[j] - 1) {
    int32_t child = exact->owners[j];
    job->fronts[child].sibling = f.first_child;
    f.first_child = child;
    f.last_child = f.last_child ? f.last_child : child;
    f.load += load_of(job, &job->fronts[child]);
  }
  job->fronts[own] = f;
}

/* Takes those of a share of the fronts whose subtrees lie within it, or else the others. */
static void climb_share(merger *job, int share, bool inner) {
  int32_t top = 1 + (int32_t)spg_part_start(job->count - 1, job->threads, share);
  int32_t end = 1 + (int32_t)spg_part_start(job->count - 1, job->threads, share + 1);
  for (int32_t f = end - 1; f >= top; f--) {
    if ((first_below(job->exact, f) > job->exact->lasts[end]) != inner)
      continue;
    make_exact_front(job, f);
    if (job->fronts[f].first_child)
      absorb_slowest(job, f);
  }
}

static void merge_upwards(merger *job) {
#pragma omp parallel for num_threads(spg_team_size(job->threads))
  for (int share = 0; share < job->threads; share++)
    climb_share(job, share, true);
  for (int share = job->threads - 2; share >= 0; share--)
    climb_share(job, share, false);
  make_exact_front(job, 0);
}

/* The fronts of one depth touch only their own subtrees. */
static void absorb_at_depth(merger *job, int32_t first, int32_t end) {
  enum { FRONTS_A_TURN = 16 };
  if (job->threads == 1 || end - first < 8 * FRONTS_A_TURN) {
    for (int32_t place = first; place < end; place++)
      absorb_children(job, job->listed[place]);
    return;
  }
#pragma omp parallel for schedule(dynamic, FRONTS_A_TURN) num_threads(spg_team_size(job->threads))
  for (int32_t place = first; place < end; place++)
    absorb_children(job, job->listed[place]);
}

static void merge_downwards(merger *job) {
  job->first = job->count;
  pack_children(job, 0);
  for (int32_t root = job->fronts[0].first_child; root; root = job->fronts[root].sibling) {
    pack_children(job, root);
    spread_children(job, root);
  }
  list_children(job, 0, -1);
  for (int32_t end = job->count, first; (first = job->first) < end; end = first) {
    absorb_at_depth(job, first, end);
    for (int32_t place = end - 1; place >= first; place--)
      list_children(job, job->listed[place], place);
  }
  for (int32_t place = job->first; place < job->count; place++)
    job->parents[place] -= job->parents[place] < 0 ? 0 : job->first;
}

/* An only child continues its parent's supernode if it has the same rows. A subtree that fits in
 * `smallest` rows would be merged anyway, so it is one front from the start. Parents are numbered
 * first. Returns the number of fronts. */
static int32_t number_supernodes(const exact_tree *exact, int32_t smallest) {
  const spg_column_tree *tree = exact->tree;
  int32_t count = 1;
  exact->lasts[0] = exact->nodes - 1;
  for (int32_t j = exact->nodes - 1; j >= 0; count++) {
    int32_t first = tree->firsts[j];
    exact->lasts[count] = j;
    if (j - first <= smallest - tree->counts[j])
      while (j > first)
        exact->owners[j--] = count;
    while (j > first && (exact->pairs[j - 1] || (tree->firsts[j - 1] == tree->firsts[j] &&
                                                 tree->counts[j - 1] - 1 == tree->counts[j])))
      exact->owners[j--] = count;
    exact->owners[j--] = count;
  }
  exact->lasts[count] = -1;
  return count;
}

/* A panel holds whole tiles on its diagonal. */
static double stored_in_panels(const merger *job) {
  double entries = 0;
  for (int32_t place = job->first; place < job->count; place++) {
    const front *f = &job->fronts[job->listed[place]];
    entries += stored_entries(f) + f->pivots * (spg_min(f->pivots, job->device->tile) + 2.0) / 2;
  }
  return entries;
}

/* `paths` is zeroed room for each front's slowest path from a leaf. */
static double predict_seconds(const merger *job, double *paths) {
  const spg_front_traits *device = job->device;
  double work = stored_in_panels(job) * device->entry_seconds, slowest = 0;
  for (int32_t i = 0; i < job->count - job->first; i++) {
    const front *f = &job->fronts[job->listed[job->first + i]];
    double size = (double)size_of(f), updates = f->updates;
    double flops = (size * size * size - updates * updates * updates) / 3;
    work += flops * device->flop_seconds + device->front_seconds +
            updates * updates / 2 * device->entry_seconds;
    int32_t parent = job->parents[job->first + i];
    double *above = parent < 0 ? &slowest : &paths[parent];
    *above = later(*above, paths[i] + device->level_seconds + f->pivots * device->pivot_seconds);
  }
  return work + slowest;
}

/* Turns `owners` from fundamental supernodes into the places of the merged ones in a postorder. */
static spargel_status publish(spg_pool *pool, spg_pool *scratch, merger *job, int32_t nodes,
                              spg_amalgamation *merged) {
  int32_t *places, *numbers;
  merged->seconds = job->seconds;
  merged->count = job->count - job->first;
  SPG_NEW(pool, merged->parents, merged->count);
  SPG_NEW(scratch, places, merged->count);
  SPG_NEW(scratch, numbers, job->count);
  SPG_TRY(
      spg_postorder(scratch, job->parents + job->first, merged->count, places, merged->parents));
  for (int32_t i = 0; i < merged->count; i++)
    numbers[job->listed[job->first + i]] = places[i];
  int32_t *links = job->merged_into;
  for (int32_t own = 1; own < job->count; own++) {
    int32_t f = own;
    for (int32_t above; (above = links[f]); f = above)
      if (links[above]) /* this halves the path */
        links[f] = links[above];
    numbers[own] = numbers[f];
  }
#pragma omp parallel for num_threads(spg_team_size(job->threads))
  for (int32_t j = 0; j < nodes; j++)
    merged->owners[j] = numbers[merged->owners[j]];
  return SPARGEL_OK;
}

/* This overwrites the fronts of any earlier trial. */
static spargel_status merge_up_to(spg_pool *scratch, int32_t tile, merger *job) {
  double *paths;
  job->tile = tile;
  job->fronts[0].subtree = job->exact->nodes;
  SPG_NEW(scratch, job->merged_into, job->count);
  SPG_NEW(scratch, job->listed, job->count);
  SPG_NEW(scratch, job->parents, job->count);
  merge_upwards(job);
  merge_downwards(job);
  SPG_NEW(scratch, paths, job->count - job->first);
  job->seconds = predict_seconds(job, paths);
  return SPARGEL_OK;
}

/* Whether `margin` times the panels would be small, or hold no more zeros than entries. */
static bool is_compact(const merger *job, double margin) {
  const double few_entries = 1 << 24;
  double entries = 0;
  for (int32_t place = job->first; place < job->count; place++)
    entries += (double)job->fronts[job->listed[place]].entries;
  return margin * stored_in_panels(job) <= fmax(2 * entries, few_entries);
}

/* Filling whole tiles gives fewer fronts and levels, but more zeros and more pivots on each level.
 * So it is compared with filling half of each. */
static spargel_status amalgamate(const spargel_context *context, spg_pool *pool, spg_pool *scratch,
                                 exact_tree *exact, spg_amalgamation *merged) {
  const spg_front_traits *device = &context->traits->fronts;
  SPG_NEW(pool, exact->owners, exact->nodes);
  SPG_NEW(scratch, exact->lasts, exact->nodes + INT64_C(2));
  merger half = {device, exact, .count = number_supernodes(exact, device->tile / 2)};
  half.threads = spg_threads_for(context->threads, INT64_C(16) * half.count);
  SPG_NEW(scratch, half.fronts, half.count);
  merger whole = half, *best = &half;
  SPG_TRY(merge_up_to(scratch, device->tile / 2, &half));
  if (is_compact(&half, 1.1)) {
    SPG_TRY(merge_up_to(scratch, device->tile, &whole));
    if (is_compact(&whole, 1) && whole.seconds < half.seconds)
      best = &whole;
  }
  merged->owners = exact->owners;
  return publish(pool, scratch, best, exact->nodes, merged);
}

spargel_status spg_amalgamate(const spargel_context *context, spg_pool *pool,
                              const spg_column_tree *tree, int32_t nodes, const bool *pairs,
                              spg_amalgamation *merged) {
  spg_pool scratch = {0};
  spargel_status status =
      amalgamate(context, pool, &scratch, &(exact_tree){tree, nodes, pairs}, merged);
  spg_pool_free(&scratch);
  return status;
}
