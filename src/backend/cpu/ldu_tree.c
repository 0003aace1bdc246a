#include "backend/cpu/ldu_tree.h"

#include <stdlib.h>

#include "backend/cpu/turns.h"

/* The rows of B are in a postorder, so the fronts are sorted by their first pivots. */
int32_t *spg_cpu_list_in_postorder(const spg_ldu_layout *layout) {
  int32_t *list = spg_host_alloc(layout->order, sizeof *list);
  if (!list)
    return NULL;
  for (int32_t f = 0; f < layout->front_count; f++)
    list[layout->fronts[f].first_pivot] = f;
  for (int32_t k = 0, row = 0; k < layout->front_count; k++) {
    list[k] = list[row];
    row += layout->fronts[list[k]].pivots;
  }
  return list;
}

static int costliest_first(const void *left, const void *right) {
  const spg_cpu_run *a = left, *b = right;
  return a->cost != b->cost ? (a->cost < b->cost ? 1 : -1) : a->first - b->first;
}

/* Counts the runs, and lists them if there is a list. Neighbouring subtrees join in a run while it
 * stays within the limit. */
static void find_runs(spg_cpu_division *d, const double *costs, double limit) {
  spg_cpu_run run = {0};
  d->run_count = 0;
  for (int32_t k = 0, start = 0; k < d->layout->front_count; k++) {
    int32_t f = d->postorder[k], parent = d->layout->fronts[f].parent;
    if (costs[f] <= limit && parent >= 0 && costs[parent] <= limit)
      continue;
    if (costs[f] <= limit) {
      bool joins = d->run_count > 0 && run.end == start && run.cost + costs[f] <= limit;
      run = joins ? (spg_cpu_run){run.first, k + 1, run.cost + costs[f]}
                  : (spg_cpu_run){start, k + 1, costs[f]};
      d->run_count += !joins;
      if (d->runs)
        d->runs[d->run_count - 1] = run;
    }
    start = k + 1;
  }
}

/* `costs` are those of the subtrees. */
static spargel_status cut_tree(spg_cpu_division *d, const double *costs, double limit) {
  find_runs(d, costs, limit);
  int32_t shared = 0;
  for (int32_t f = 0; f < d->layout->front_count; f++)
    shared += costs[f] > limit;
  d->runs = spg_host_alloc(d->run_count, sizeof *d->runs);
  d->shared = d->runs ? spg_host_alloc(shared, sizeof *d->shared) : NULL;
  if (!d->shared)
    return SPARGEL_OUT_OF_MEMORY;
  find_runs(d, costs, limit);
  qsort(d->runs, (size_t)d->run_count, sizeof *d->runs, costliest_first);
  for (int32_t f = 0; f < d->layout->front_count; f++)
    if (costs[f] > limit)
      d->shared[d->shared_count++] = f;
  return SPARGEL_OK;
}

int spg_cpu_threads_by_matrix(const spg_cpu_division *d, const spg_cpu_traversal *traversal,
                              int64_t batch, int threads) {
  if (d->cost > traversal->most || (d->threads > 1 && batch < d->threads))
    return 0;
  double worth = fmin(d->cost * (double)batch / traversal->grain, (double)batch);
  return (int)fmax(fmin(worth, threads), 1);
}

spargel_status spg_cpu_divide_tree(spg_cpu_division *d, const spg_cpu_traversal *traversal,
                                   int64_t batch) {
  enum { RUNS_A_THREAD = 4 };
  const spg_ldu_layout *layout = d->layout;
  double *costs = spg_host_alloc(layout->front_count, sizeof *costs);
  if (!costs)
    return SPARGEL_OUT_OF_MEMORY;
  for (int32_t f = 0; f < layout->front_count; f++) {
    int32_t parent = layout->fronts[f].parent;
    costs[f] += traversal->cost(layout, &layout->fronts[f]);
    *(parent < 0 ? &d->cost : &costs[parent]) += costs[f];
  }
  d->threads = (int)fmin(fmax(d->cost / traversal->grain, 1), d->threads);
  double limit =
      fmin(d->threads > 1 ? d->cost / (RUNS_A_THREAD * d->threads) : INFINITY, traversal->most);
  spargel_status status =
      cut_tree(d, costs, spg_cpu_threads_by_matrix(d, traversal, batch, 1) ? INFINITY : limit);
  free(costs);
  return status;
}

void spg_cpu_free_division(spg_cpu_division *division) {
  free(division->runs);
  free(division->shared);
}

static int32_t stage_of(const spg_ldu_layout *layout, int32_t front) {
  int32_t low = 0;
  for (int32_t high = layout->stage_count - 1; low < high;) {
    int32_t middle = low + (high - low + 1) / 2;
    if (layout->stage_starts[middle] <= front)
      low = middle;
    else
      high = middle - 1;
  }
  return low;
}

int32_t spg_cpu_end_of_stage(const spg_cpu_division *division, int32_t first) {
  const spg_ldu_layout *layout = division->layout;
  int32_t limit = layout->stage_starts[stage_of(layout, division->shared[first]) + 1];
  while (first < division->shared_count && division->shared[first] < limit)
    first++;
  return first;
}

static int32_t start_of_stage(const spg_cpu_division *division, int32_t end) {
  const spg_ldu_layout *layout = division->layout;
  int32_t limit = layout->stage_starts[stage_of(layout, division->shared[end - 1])];
  while (end > 0 && division->shared[end - 1] >= limit)
    end--;
  return end;
}

/* A traversal under way. */
typedef struct {
  const spg_cpu_batch *batch;
  const spg_cpu_traversal *traversal;
  int64_t matrix;
  double done; /* the cost so far */
  /* The step of a stage that is being shared. */
  const int32_t *fronts;
  int32_t front_count;
  int step;
} progress;

static void finish_job(const progress *p, int64_t matrix, const spg_cpu_ldu_job *job) {
  if (p->batch->finish)
    p->batch->finish(p->batch, matrix, job);
}

/* Runs a loop that takes the traversal `cost` further. */
static spargel_status run_loop(progress *p, spg_cpu_loop loop, double cost) {
  const spg_cpu_batch *batch = p->batch;
  double total = batch->division->cost * (double)batch->count;
  loop.job = p;
  loop.from = p->done / total;
  p->done += cost;
  loop.after = 1 - p->done / total;
  loop.is_unchecked = !p->traversal->has_checkpoints;
  SPG_TRY(spg_cpu_run_turns(batch->context, &loop));
  return loop.is_unchecked ? SPARGEL_OK : spg_phase_checkpoint(batch->context, 1 - loop.after);
}

/* The layout is in the order of the stages, so the next front of a postorder may be anywhere. */
static void take_run(spg_cpu_ldu_job *job, const spg_cpu_traversal *traversal,
                     const int32_t *postorder, spg_cpu_run run) {
  enum { AHEAD = 2 };
  const spg_ldu_front *fronts = job->layout->fronts;
  ptrdiff_t step = traversal->descends ? -1 : 1, count = run.end - run.first;
  const int32_t *first = postorder + (traversal->descends ? run.end - 1 : run.first);
  for (ptrdiff_t k = 0; k < count; k++) {
    if (k + 3 * AHEAD < count) {
      __builtin_prefetch(&fronts[first[(k + 3 * AHEAD) * step]]);
      __builtin_prefetch(&fronts[first[(k + 3 * AHEAD) * step]].child_count);
      traversal->prefetch(job, &fronts[first[(k + AHEAD) * step]]);
    }
    traversal->whole(job, &fronts[first[k * step]]);
  }
}

/* An item is a matrix if the batch is divided by matrix, and otherwise a run. */
static void take_runs(const void *data, const spg_cpu_turn *turn) {
  const progress *p = data;
  const spg_cpu_division *d = p->batch->division;
  for (int64_t item = turn->first; item < turn->end; item++) {
    bool by_matrix = p->batch->threads_by_matrix > 0;
    int64_t matrix = by_matrix ? item : p->matrix;
    spg_cpu_ldu_job job = p->batch->begin(p->batch, matrix, turn->part);
    take_run(&job, p->traversal, d->postorder,
             by_matrix ? (spg_cpu_run){0, d->layout->front_count} : d->runs[item]);
    finish_job(p, matrix, &job);
  }
}

static spargel_status traverse_runs(progress *p) {
  const spg_cpu_division *d = p->batch->division;
  double cost = 0;
  for (int32_t r = 0; r < d->run_count; r++)
    cost += d->runs[r].cost;
  int parts = d->run_count > 1 ? d->threads : 1;
  return run_loop(p, (spg_cpu_loop){take_runs, NULL, d->run_count, 1, parts}, cost);
}

static int64_t tasks_of(const progress *p, int32_t member) {
  const spg_ldu_layout *layout = p->batch->division->layout;
  const spg_ldu_front *front = &layout->fronts[p->fronts[member]];
  return p->step < p->traversal->count_steps(layout, front)
             ? p->traversal->count_tasks(layout, front, p->step)
             : 0;
}

/* A front's first task is on its critical path, so those of all fronts come first. A thread's turns
 * ascend, and its workspace remembers how far they have come among the fronts. */
static void take_task(const void *data, const spg_cpu_turn *turn) {
  const progress *p = data;
  struct {
    int32_t member;
    int64_t start, end;
  } *at = turn->workspace;
  if (turn->is_first)
    at->member = -1, at->end = p->front_count;
  while (turn->first >= at->end) {
    at->start = at->end;
    at->end += spg_max(tasks_of(p, ++at->member) - 1, 0);
  }
  bool leads = turn->first < p->front_count;
  int32_t member = leads ? (int32_t)turn->first : at->member;
  if (leads && tasks_of(p, member) == 0)
    return;
  spg_cpu_ldu_job job = p->batch->begin(p->batch, p->matrix, turn->part);
  p->traversal->run_task(&job, &job.layout->fronts[p->fronts[member]], p->step,
                         leads ? 0 : turn->first - at->start + 1);
  finish_job(p, p->matrix, &job);
}

static void take_fronts(const void *data, const spg_cpu_turn *turn) {
  const progress *p = data;
  spg_cpu_ldu_job job = p->batch->begin(p->batch, p->matrix, turn->part);
  for (int64_t member = turn->first; member < turn->end; member++)
    p->traversal->whole(&job, &job.layout->fronts[p->fronts[member]]);
  finish_job(p, p->matrix, &job);
}

/* A loop has all the threads or one, because OpenMP ends those that a smaller team leaves out. */
static spargel_status traverse_stage(progress *p, int32_t first, int32_t end) {
  const spg_cpu_division *d = p->batch->division;
  double cost = 0, largest = 0;
  int steps = 0;
  p->fronts = d->shared + first;
  p->front_count = end - first;
  for (int32_t member = 0; member < p->front_count; member++) {
    const spg_ldu_front *front = &d->layout->fronts[p->fronts[member]];
    double own = p->traversal->cost(d->layout, front);
    cost += own;
    largest = fmax(largest, own);
    steps = (int)spg_max(steps, p->traversal->count_steps(d->layout, front));
  }
  int parts = cost < p->traversal->grain ? 1 : d->threads;
  bool is_even = parts == 1 || 2 * largest * parts <= cost || largest < p->traversal->grain;
  if (is_even && largest <= p->traversal->most)
    return run_loop(
        p, (spg_cpu_loop){take_fronts, NULL, end - first, 1, end - first > 1 ? parts : 1}, cost);

  for (p->step = 0; p->step < steps; p->step++) {
    int64_t tasks = 0;
    for (int32_t member = 0; member < p->front_count; member++)
      tasks += spg_max(tasks_of(p, member), 1);
    SPG_TRY(run_loop(p, (spg_cpu_loop){take_task, NULL, tasks, 1, tasks > 1 ? parts : 1},
                     cost / steps));
  }
  return SPARGEL_OK;
}

static spargel_status traverse_matrix(progress *p) {
  const spg_cpu_division *d = p->batch->division;
  if (p->traversal->descends) {
    for (int32_t end = d->shared_count, first; end > 0; end = first) {
      first = start_of_stage(d, end);
      SPG_TRY(traverse_stage(p, first, end));
    }
    return traverse_runs(p);
  }
  SPG_TRY(traverse_runs(p));
  for (int32_t first = 0, end; first < d->shared_count; first = end) {
    end = spg_cpu_end_of_stage(d, first);
    SPG_TRY(traverse_stage(p, first, end));
  }
  return SPARGEL_OK;
}

spargel_status spg_cpu_traverse(const spg_cpu_batch *batch, const spg_cpu_traversal *traversal) {
  const spg_cpu_division *d = batch->division;
  progress p = {batch, traversal};
  int threads = batch->threads_by_matrix;
  if (threads > 0) {
    double cost = d->cost * (double)batch->count;
    int64_t turn = spg_cpu_items_a_turn(batch->count, threads, cost);
    return run_loop(&p, (spg_cpu_loop){take_runs, NULL, batch->count, turn, threads}, cost);
  }
  for (; p.matrix < batch->count; p.matrix++)
    SPG_TRY(traverse_matrix(&p));
  return SPARGEL_OK;
}
