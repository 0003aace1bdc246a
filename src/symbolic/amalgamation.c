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
  int32_t merged_into;
  int32_t subtree; /* its pivots and those below it */
  double start;    /* the time of the slowest path to it from a leaf */
  int64_t load;    /* of its children, as load_of counts it */
} front;

typedef struct {
  const spg_front_traits *device;
  int32_t tile; /* fronts are merged up to this size, whatever zeros that adds */
  int32_t count;
  front *fronts; /* front 0's subtree is the whole matrix */
  /* The fronts that are left, from listed[first] to listed[count - 1], each after its children. */
  int32_t *listed, first;
  int32_t *parents; /* for each place in that list, counted from `first` once all are there */
  double seconds;
} merger;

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
  other->merged_into = into;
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
    trial.start = fmax(trial.start, ready);
  }
  return finish_of(job, &trial) * share_of_pivots(job, &trial) - saving;
}

/* It absorbs no child, or the slowest, or all that are within half a level of the slowest. */
static void absorb_slowest(merger *job, int32_t parent) {
  front *fronts = job->fronts, *f = &fronts[parent];
  double slowest = 0, late = INFINITY;
  for (int32_t c = f->first_child; c; c = fronts[c].sibling)
    slowest = fmax(slowest, finish_of(job, &fronts[c]));
  double choices[] = {slowest, slowest - finish_of(job, &(front){0}) / 2};
  double least = cost_of_absorbing(job, parent, late);
  for (int k = 0; k < 2; k++) {
    double cost = cost_of_absorbing(job, parent, choices[k]);
    if (cost < least) {
      least = cost;
      late = choices[k];
    }
  }
  for (int32_t c = detach_children(f), next; c; c = next) {
    double finish = finish_of(job, &fronts[c]);
    next = fronts[c].sibling;
    f->start = fmax(f->start, finish >= late ? fronts[c].start : finish);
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
  int32_t *heap = job->listed; /* it still has room for every front that is not listed */
  count = 0;
  for (int32_t c = detach_children(&fronts[parent]), next; c; c = next) {
    next = fronts[c].sibling;
    bool is_in_heap = could_adopt(job, &fronts[c], rows);
    int32_t above = is_in_heap && count >= most ? heap[count / most - 1] : parent;
    if (above != parent)
      fronts[above].updates = (int32_t)rows;
    append_child(job, above, c);
    if (is_in_heap)
      heap[count++] = c;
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

static void merge_fronts(merger *job) {
  for (int32_t f = job->count - 1; f > 0; f--)
    if (job->fronts[f].first_child)
      absorb_slowest(job, f);
  job->first = job->count;
  pack_children(job, 0);
  for (int32_t root = job->fronts[0].first_child; root; root = job->fronts[root].sibling) {
    pack_children(job, root);
    spread_children(job, root);
  }
  list_children(job, 0, -1);
  for (int32_t place = job->count - 1; place >= job->first; place--) {
    absorb_children(job, job->listed[place]);
    list_children(job, job->listed[place], place);
  }
  for (int32_t place = job->first; place < job->count; place++)
    job->parents[place] -= job->parents[place] < 0 ? 0 : job->first;
}

typedef struct {
  const spg_column_tree *tree;
  int32_t nodes;
  const bool *pairs;
  int32_t *owners; /* the front of each node, before any are merged */
} exact_tree;

/* An only child continues its parent's supernode if it has the same rows. Parents are numbered
 * first. Returns the number of fronts. */
static int32_t number_supernodes(const exact_tree *exact, bool *has_siblings) {
  const spg_column_tree *tree = exact->tree;
  int32_t count = 1;
  for (int32_t j = 0; j < exact->nodes; j++)
    if (tree->parents[j] > j + 1)
      has_siblings[tree->parents[j] - 1] = true;
  for (int32_t j = exact->nodes - 1; j >= 0; j--) {
    bool continues =
        tree->parents[j] == j + 1 && !has_siblings[j] && tree->counts[j] - 1 == tree->counts[j + 1];
    exact->owners[j] = continues || exact->pairs[j] ? exact->owners[j + 1] : count++;
  }
  return count;
}

static void make_exact_fronts(merger *job, const exact_tree *exact) {
  const spg_column_tree *tree = exact->tree;
  for (int32_t j = 0; j < exact->nodes; j++) {
    int32_t own = exact->owners[j];
    int32_t parent = tree->parents[j] < 0 ? 0 : exact->owners[tree->parents[j]];
    front *f = &job->fronts[own];
    f->pivots++;
    f->subtree++;
    if (parent == own)
      continue;
    f->updates = tree->counts[j] - 1;
    f->entries = (int64_t)stored_entries(f);
    job->fronts[parent].subtree += f->subtree;
    append_child(job, parent, own);
  }
}

/* A panel holds whole tiles on its diagonal. */
static double stored_in_panels(const merger *job) {
  double entries = 0;
  for (int32_t place = job->first; place < job->count; place++) {
    const front *f = &job->fronts[job->listed[place]];
    entries += stored_entries(f) + f->pivots * (fmin(f->pivots, job->device->tile) + 2) / 2;
  }
  return entries;
}

/* `paths` is zeroed room for each front's slowest path from a leaf. */
static double predict_seconds(const merger *job, double *paths) {
  const spg_front_traits *device = job->device;
  double work = stored_in_panels(job) * device->entry_seconds, slowest = 0;
  for (int32_t i = 0; i < job->count - job->first; i++) {
    const front *f = &job->fronts[job->listed[job->first + i]];
    double flops = (pow((double)size_of(f), 3) - pow(f->updates, 3)) / 3;
    work += flops * device->flop_seconds + device->front_seconds +
            pow(f->updates, 2) / 2 * device->entry_seconds;
    int32_t parent = job->parents[job->first + i];
    double *above = parent < 0 ? &slowest : &paths[parent];
    *above = fmax(*above, paths[i] + device->level_seconds + f->pivots * device->pivot_seconds);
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
  for (int32_t j = 0; j < nodes; j++) {
    int32_t f = merged->owners[j];
    for (int32_t above; (above = job->fronts[f].merged_into); f = above)
      if (job->fronts[above].merged_into) /* this halves the path */
        job->fronts[f].merged_into = job->fronts[above].merged_into;
    merged->owners[j] = numbers[f];
  }
  return SPARGEL_OK;
}

static spargel_status merge_up_to(spg_pool *scratch, const exact_tree *exact, int32_t tile,
                                  merger *job) {
  double *paths;
  job->tile = tile;
  SPG_NEW(scratch, job->fronts, job->count);
  SPG_NEW(scratch, job->listed, job->count);
  SPG_NEW(scratch, job->parents, job->count);
  make_exact_fronts(job, exact);
  merge_fronts(job);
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
static spargel_status amalgamate(spg_pool *pool, spg_pool *scratch, const spg_front_traits *device,
                                 exact_tree *exact, spg_amalgamation *merged) {
  bool *has_siblings;
  SPG_NEW(pool, exact->owners, exact->nodes);
  SPG_NEW(scratch, has_siblings, exact->nodes);
  merger half = {device, .count = number_supernodes(exact, has_siblings)}, whole = half;
  merger *best = &half;
  SPG_TRY(merge_up_to(scratch, exact, device->tile / 2, &half));
  if (is_compact(&half, 1.1)) {
    SPG_TRY(merge_up_to(scratch, exact, device->tile, &whole));
    if (is_compact(&whole, 1) && whole.seconds < half.seconds)
      best = &whole;
  }
  merged->owners = exact->owners;
  return publish(pool, scratch, best, exact->nodes, merged);
}

spargel_status spg_amalgamate(spg_pool *pool, const spg_front_traits *device,
                              const spg_column_tree *tree, int32_t nodes, const bool *pairs,
                              spg_amalgamation *merged) {
  spg_pool scratch = {0};
  spargel_status status =
      amalgamate(pool, &scratch, device, &(exact_tree){tree, nodes, pairs}, merged);
  spg_pool_free(&scratch);
  return status;
}
