/* The exact supernodes are merged in two sweeps. From the leaves up, a front takes in all its
 * tallest children if it can, which gives the lowest tree (Lawler, Levitt and Turner 1969). From
 * the roots down, it packs its small children together, and then takes in whichever are worth it
 * (Ashcraft and Grimes 1989). */
#include "symbolic/amalgamation.h"

#include <math.h>

/* Front 0 stands above the roots, and has no rows. As a link, 0 means none. */
typedef struct {
  int32_t pivots;
  int32_t updates; /* the other rows; only a bound, once siblings are merged */
  int64_t entries; /* of L, without the zeros that merging adds */
  int32_t first_child, last_child, sibling;
  int32_t height;
  int32_t merged_into;
  int64_t load; /* of its children, as load_of counts it */
} front;

typedef struct {
  const spg_front_traits *device;
  int32_t tile; /* fronts are merged up to this size, whatever zeros that adds */
  int32_t count;
  front *fronts;
  /* The fronts that are left, from listed[first] to listed[count - 1], each after its children. */
  int32_t *listed, first;
  int32_t *parents; /* for each place in that list, counted from `first` once all are there */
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
static double allowed_share_of_zeros(const merger *job, int32_t pivots) {
  return pivots <= job->tile / 2 ? 0.5 : pivots <= 2 * job->tile ? 0.2 : 0.05;
}

static bool is_worth_absorbing(const merger *job, const front *parent, const front *child) {
  front both = joined(parent, child, parent->updates);
  if (size_of(&both) <= job->tile)
    return child->load <= load_of(job, child) || !has_too_many_children(job, &both);
  const spg_front_traits *device = job->device;
  double zeros = (double)child->pivots * (double)(size_of(parent) - child->updates);
  double flops = zeros * (double)(size_of(parent) + child->updates + child->pivots);
  double cost = flops * device->flop_seconds + zeros * device->entry_seconds;
  double saving = device->front_seconds + pow(child->updates, 2) / 2 * device->entry_seconds;
  double share = 1 - (double)both.entries / stored_entries(&both);
  return cost <= saving && share <= allowed_share_of_zeros(job, both.pivots);
}

static void absorb_tallest(merger *job, int32_t parent) {
  front *fronts = job->fronts, trial = fronts[parent];
  int32_t tallest = 0;
  trial.load = 0;
  for (int32_t c = trial.first_child; c; c = fronts[c].sibling)
    tallest = (int32_t)spg_max(tallest, fronts[c].height);
  for (int32_t c = trial.first_child; c; c = fronts[c].sibling)
    trial.load += fronts[c].height < tallest ? load_of(job, &fronts[c]) : 0;
  bool takes_all = tallest > 0;
  for (int32_t c = trial.first_child; c && takes_all; c = fronts[c].sibling)
    if (fronts[c].height == tallest) {
      takes_all = is_worth_absorbing(job, &trial, &fronts[c]);
      trial = joined(&trial, &fronts[c], trial.updates);
    }
  fronts[parent].height = tallest + !takes_all;
  for (int32_t c = detach_children(&fronts[parent]), next; c; c = next) {
    next = fronts[c].sibling;
    if (takes_all && fronts[c].height == tallest)
      merge(job, parent, c, trial.updates);
    else
      append_child(job, parent, c);
  }
}

/* Siblings have no entry in common, but their update rows are all among their parent's rows. */
static void pack_children(merger *job, int32_t parent) {
  front *fronts = job->fronts;
  int32_t open = 0;
  for (int32_t c = detach_children(&fronts[parent]), next; c; c = next) {
    next = fronts[c].sibling;
    int64_t updates = (int64_t)fronts[open].updates + fronts[c].updates;
    front both = joined(&fronts[open], &fronts[c], spg_min(updates, size_of(&fronts[parent])));
    if (open && size_of(&both) <= job->tile && !has_too_many_children(job, &both)) {
      merge(job, open, c, both.updates);
      continue;
    }
    append_child(job, parent, c);
    if (!open || size_of(&fronts[c]) < size_of(&fronts[open]))
      open = c;
  }
}

/* A small front would add a crowd of children in turn. So they become a heap, in which a child
 * passes on the update rows of those below it with its own. */
static void spread_children(merger *job, int32_t parent) {
  front *fronts = job->fronts;
  int32_t most = job->device->most_children, count = 0;
  int64_t rows = size_of(&fronts[parent]);
  for (int32_t c = fronts[parent].first_child; c; c = fronts[c].sibling)
    count += size_of(&fronts[c]) <= job->tile;
  if (most == 0 || count <= 2 * most || rows > job->tile)
    return;
  int32_t *heap = job->listed; /* it still has room for every front that is not listed */
  count = 0;
  for (int32_t c = detach_children(&fronts[parent]), next; c; c = next) {
    next = fronts[c].sibling;
    bool is_small = size_of(&fronts[c]) <= job->tile;
    int32_t above = is_small && count >= most ? heap[count / most - 1] : parent;
    if (above != parent)
      fronts[above].updates = (int32_t)rows;
    append_child(job, above, c);
    if (is_small)
      heap[count++] = c;
  }
}

/* The children of an absorbed child stay children. */
static void absorb_children(merger *job, int32_t parent) {
  front *fronts = job->fronts;
  for (int32_t c = detach_children(&fronts[parent]), next; c; c = next) {
    next = fronts[c].sibling;
    if (is_worth_absorbing(job, &fronts[parent], &fronts[c]))
      merge(job, parent, c, fronts[parent].updates);
    else
      append_child(job, parent, c);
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
    absorb_tallest(job, f);
  job->first = job->count;
  pack_children(job, 0);
  list_children(job, 0, -1);
  for (int32_t place = job->count - 1; place >= job->first; place--) {
    int32_t f = job->listed[place];
    pack_children(job, f);
    spread_children(job, f);
    absorb_children(job, f);
    list_children(job, f, place);
  }
  for (int32_t place = job->first; place < job->count; place++)
    job->parents[place] -= job->parents[place] < 0 ? 0 : job->first;
}

/* A node continues its parent's supernode if it has the same rows, and no sibling has done so.
 * Parents are numbered first. Returns the number of fronts. */
static int32_t number_exact_supernodes(const spg_column_tree *tree, int32_t nodes,
                                       const int32_t *weights, bool *is_continued,
                                       int32_t *owners) {
  int32_t count = 1;
  for (int32_t j = nodes - 1; j >= 0; j--) {
    int32_t parent = tree->parents[j];
    if (parent >= 0 && !is_continued[parent] &&
        tree->counts[j] - weights[tree->order[j]] == tree->counts[parent]) {
      is_continued[parent] = true;
      owners[j] = owners[parent];
    } else {
      owners[j] = count++;
    }
  }
  return count;
}

/* Returns the entries of L. */
static double make_exact_fronts(merger *job, const spg_column_tree *tree, int32_t nodes,
                                const int32_t *weights, const int32_t *owners) {
  double entries = 0;
  for (int32_t f = 0; f < job->count; f++)
    job->fronts[f] = (front){0};
  for (int32_t j = 0; j < nodes; j++) {
    front *f = &job->fronts[owners[j]];
    int32_t weight = weights[tree->order[j]];
    int32_t parent = tree->parents[j] < 0 ? 0 : owners[tree->parents[j]];
    f->pivots += weight;
    if (parent == owners[j])
      continue;
    f->updates = tree->counts[j] - weight;
    f->entries = (int64_t)stored_entries(f);
    entries += stored_entries(f);
    append_child(job, parent, owners[j]);
  }
  return entries;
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

/* Turns `owners` from exact supernodes into the places of the merged ones in a postorder. */
static spargel_status publish(spg_pool *pool, spg_pool *scratch, merger *job, int32_t nodes,
                              spg_amalgamation *merged) {
  int32_t *places, *numbers;
  double *paths;
  merged->count = job->count - job->first;
  SPG_NEW(pool, merged->parents, merged->count);
  SPG_NEW(scratch, places, merged->count);
  SPG_NEW(scratch, paths, merged->count);
  SPG_NEW(scratch, numbers, job->count);
  merged->seconds = predict_seconds(job, paths);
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

/* Factors with no more entries than this may hold any share of zeros. */
static const double few_entries = 1 << 24;

static spargel_status amalgamate(spg_pool *pool, spg_pool *scratch, merger *job,
                                 const spg_column_tree *tree, int32_t nodes, const int32_t *weights,
                                 spg_amalgamation *merged) {
  bool *is_continued;
  SPG_NEW(pool, merged->owners, nodes);
  SPG_NEW(scratch, is_continued, nodes);
  job->count = number_exact_supernodes(tree, nodes, weights, is_continued, merged->owners);
  SPG_NEW(scratch, job->fronts, job->count);
  SPG_NEW(scratch, job->listed, job->count);
  SPG_NEW(scratch, job->parents, job->count);
  /* Large factors give up some merging, so as not to take much over twice their entries. */
  for (int quarters = 4; quarters >= 2; quarters--) {
    job->tile = job->device->tile * quarters / 4;
    double entries = make_exact_fronts(job, tree, nodes, weights, merged->owners);
    merge_fronts(job);
    if (stored_in_panels(job) <= fmax(2 * entries, few_entries))
      break;
  }
  return publish(pool, scratch, job, nodes, merged);
}

spargel_status spg_amalgamate(spg_pool *pool, const spg_front_traits *device,
                              const spg_column_tree *tree, int32_t nodes, const int32_t *weights,
                              spg_amalgamation *merged) {
  spg_pool scratch = {0};
  spargel_status status =
      amalgamate(pool, &scratch, &(merger){device}, tree, nodes, weights, merged);
  spg_pool_free(&scratch);
  return status;
}
