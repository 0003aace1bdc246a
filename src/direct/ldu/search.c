/* A multifrontal elimination with delayed pivots (Duff and Reid, 1983), which keeps only its order.
 * It goes through the stages of the starting order's layout. A front depends on its children alone,
 * so the result is the same for any number of threads. */
#include "direct/ldu/search.h"

#include <math.h>
#include <stdlib.h>

#include "direct/ldu/layout.h"

/* In multiplications: the least that is worth waking the threads, and the most between two
 * checkpoints. */
#define THREAD_WORK 1e6
#define CHECKPOINT_WORK 2e9

typedef struct {
  spargel_context *context;
  const spg_host_matrix *A;
  const spg_supernodes *start;
  const spg_search_options *options;
  bool is_symmetric;
  spg_ldu_layout layout;
  spg_dense_front *fronts;             /* one for each of the layout's */
  int32_t *row_places, *column_places; /* in the starting order */
  int32_t *queue;                      /* the fronts that threads share out */
  double entries;                      /* a lower bound on those of the factors */
  double work_done, work;              /* as it would be without delays */
} search;

static double entries_of(const search *s, double size, double pivots) {
  return s->is_symmetric ? pivots * (size - (pivots - 1) / 2) : pivots * (2 * size - pivots);
}

/* Assembling an element takes about as long as several multiplications in a matrix product. */
static double work_of(double size, double pivots) {
  return size * size * (pivots + 16) + 1e4;
}

/* ---- Assembly ---- */

/* The place in a front of a row or column of the starting order. */
static int32_t place_in(const search *s, int32_t f, int32_t line) {
  return s->fronts[f].inherited + spg_find_front_row(&s->layout, &s->layout.fronts[f], line);
}

static void put_entry(const search *s, int32_t f, int32_t row, int32_t column, int32_t source) {
  const spg_scaling *scaling = s->options->scaling;
  int64_t place = place_in(s, f, s->row_places[row]) +
                  (int64_t)place_in(s, f, s->column_places[column]) * s->fronts[f].size;
  for (int part = 0, parts = s->A->parts; part < parts; part++)
    s->fronts[f].values[place * parts + part] =
        ldexp(s->A->values[(int64_t)source * parts + part],
              -scaling->rows[row] - scaling->columns[column]);
}

static void put_entries(const search *s, int32_t f) {
  const spg_pattern *by_row = &s->A->by_row, *by_column = &s->A->by_column;
  const spg_ldu_front *front = &s->layout.fronts[f];
  for (int32_t pivot = front->first_pivot; pivot < front->first_pivot + front->pivots; pivot++) {
    int32_t row = s->start->rows[pivot], column = s->start->columns[pivot];
    s->fronts[f].candidates[place_in(s, f, pivot)] = (spg_candidate){pivot, pivot};
    for (int32_t k = by_column->offsets[column]; k < by_column->offsets[column + 1]; k++)
      if (s->row_places[by_column->columns[k]] >= pivot)
        put_entry(s, f, by_column->columns[k], column, by_column->sources[k]);
    for (int32_t k = by_row->offsets[row]; !s->is_symmetric && k < by_row->offsets[row + 1]; k++)
      if (s->column_places[by_row->columns[k]] > pivot)
        put_entry(s, f, row, by_row->columns[k], by_row->sources[k]);
  }
}

static int32_t delayed_by(const spg_dense_front *front) {
  return front->summed - front->eliminated;
}

/* Adds a child's update matrix, and frees it. Its delayed pivots go to the places from `first` on.
 */
static void extend_add(const search *s, int32_t c, spg_dense_front *parent, int32_t first) {
  spg_dense_front *child = &s->fronts[c];
  const int32_t *relatives = s->layout.relatives + s->layout.fronts[c].first_row;
  int64_t size = child->size - child->eliminated, delayed = delayed_by(child), parts = s->A->parts;
  for (int64_t j = 0; j < size; j++) {
    int64_t column = j < delayed ? first + j : parent->inherited + relatives[j - delayed];
    for (int part = 0; part < parts; part++) {
      const double *from = child->values + j * size * parts + part;
      double *to = parent->values + column * parent->size * parts + part;
      int64_t i = s->is_symmetric ? j : 0;
      for (; i < delayed; i++)
        to[(first + i) * parts] += from[i * parts];
      for (; i < size; i++)
        to[(parent->inherited + relatives[i - delayed]) * parts] += from[i * parts];
    }
  }
  for (int32_t k = 0; k < delayed; k++)
    parent->candidates[first + k] = child->candidates[child->eliminated + k];
  free(child->values);
  child->values = NULL;
}

/* ---- Elimination ---- */

/* With a context, the front has all the threads. */
static spargel_status do_front(const search *s, int32_t f, spargel_context *context) {
  const spg_ldu_front *planned = &s->layout.fronts[f];
  spg_dense_front *front = &s->fronts[f];
  size_t value_size = sizeof(double) * s->A->parts;
  int64_t columns = (int64_t)front->size + spg_spare_columns(front);
  if (!(front->candidates = spg_host_alloc(front->summed, sizeof *front->candidates)) ||
      !(front->values = spg_host_alloc(columns * front->size, value_size)))
    return SPARGEL_OUT_OF_MEMORY;
  put_entries(s, f);
  for (int32_t k = 0, first = 0; k < planned->child_count; k++) {
    extend_add(s, planned->first_child + k, front, first);
    first += delayed_by(&s->fronts[planned->first_child + k]);
  }
  spg_front_job job = {s->options, s->A->parts, context, s->work_done / s->work};
  SPG_TRY(spg_eliminate_front(&job, front));
  int64_t left = planned->parent < 0 ? 0 : front->size - front->eliminated;
  double *update = spg_host_resize(front->values, left * left, value_size);
  front->values = update ? update : front->values;
  return update ? SPARGEL_OK : SPARGEL_OUT_OF_MEMORY;
}

/* Gives each of the first `count` fronts of the queue to one thread. */
static spargel_status do_queue(const search *s, int32_t count, double work) {
  int failures = 0;
#pragma omp parallel for schedule(dynamic, count / 64 / s->context->threads + 1)                   \
    reduction(+ : failures)                                                                        \
    num_threads(spg_team_size(count > 1 && work > THREAD_WORK ? s->context->threads : 1))
  for (int32_t k = 0; k < count; k++)
    failures += failures == 0 && do_front(s, s->queue[k], NULL) != SPARGEL_OK;
  if (failures > 0) /* another thread may have the message */
    return SPG_FAIL(SPARGEL_OUT_OF_MEMORY, "out of host memory while " SPG_SEARCH_TASK);
  return spg_checkpoint(s->context, SPG_SEARCH_TASK, s->work_done / s->work);
}

/* Sets the sizes of a stage's fronts, and returns their work. Wherever a delayed pivot ends up, it
 * takes at least the entries that it would here. */
static double size_fronts(search *s, int32_t first, int32_t end) {
  double work = 0;
  for (int32_t f = first; f < end; f++) {
    const spg_ldu_front *planned = &s->layout.fronts[f];
    int32_t inherited = 0;
    for (int32_t k = 0; k < planned->child_count; k++) {
      const spg_dense_front *child = &s->fronts[planned->first_child + k];
      inherited += delayed_by(child);
      s->entries -= entries_of(s, child->size - child->eliminated, delayed_by(child));
    }
    spg_dense_front *front = &s->fronts[f];
    *front = (spg_dense_front){planned->size + inherited, planned->pivots + inherited, inherited};
    s->entries +=
        entries_of(s, front->size, front->summed) - entries_of(s, planned->size, planned->pivots);
    work += work_of(front->size, front->summed);
  }
  return work;
}

static spargel_status check_memory(const search *s) {
  double bytes = s->entries * (double)sizeof(double) * s->A->parts;
  if (s->options->memory_limit > 0 && bytes > (double)s->options->memory_limit)
    return SPG_FAIL(SPARGEL_OUT_OF_MEMORY,
                    "with stable pivots the factors need at least %.0f bytes of memory, but the "
                    "limit leaves them %" PRId64,
                    bytes, s->options->memory_limit);
  return SPARGEL_OK;
}

/* All the threads share a front that would keep the others waiting, or delay a checkpoint. */
static spargel_status do_stage(search *s, int32_t first, int32_t end) {
  int threads = s->context->threads;
  double share = fmax(size_fronts(s, first, end) / fmin(threads, 4), 16 * THREAD_WORK), queued = 0;
  int32_t count = 0;
  SPG_TRY(check_memory(s));
  for (int32_t f = first; f < end; f++) {
    double work = work_of(s->fronts[f].size, s->fronts[f].summed);
    if (work >= fmin(share, 4 * CHECKPOINT_WORK)) {
      SPG_TRY(do_front(s, f, s->context));
    } else {
      s->queue[count++] = f;
      queued += work;
    }
    s->work_done += work_of(s->layout.fronts[f].size, s->layout.fronts[f].pivots);
    if (f == end - 1 || (queued > threads * CHECKPOINT_WORK && count >= threads)) {
      SPG_TRY(do_queue(s, count, queued));
      queued = count = 0;
    }
  }
  return SPARGEL_OK;
}

/* ---- The order that was found ---- */

typedef struct {
  spg_supernodes *order;
  int32_t count;        /* of the pivots listed */
  spg_candidate *zeros; /* which wait for their root */
  int32_t zero_count;
  bool has_pairs;
} listing;

static void list_pivot(const search *s, listing *list, spg_candidate pivot) {
  list->order->rows[list->count] = s->start->rows[pivot.row];
  list->order->columns[list->count] = s->start->columns[pivot.column];
  list->order->pairs[list->count++] = pivot.kind == SPG_PAIR_BEGINS;
  list->has_pairs |= pivot.kind == SPG_PAIR_BEGINS;
}

/* What a root could not eliminate is zero. */
static void list_front(const search *s, int32_t f, listing *list, spg_searched_pivots *found) {
  const spg_dense_front *front = &s->fronts[f];
  bool is_root = s->layout.fronts[f].parent < 0;
  for (int32_t k = 0; k < (is_root ? front->summed : front->eliminated); k++) {
    spg_candidate pivot = front->candidates[k];
    if (k >= front->eliminated || pivot.kind == SPG_ZERO_PIVOT) {
      list->zeros[list->zero_count++] = pivot;
      found->zeros++;
    } else {
      list_pivot(s, list, pivot);
    }
    found->delayed += pivot.column < s->layout.fronts[f].first_pivot;
  }
  for (int32_t k = 0; is_root && k < list->zero_count; k++)
    list_pivot(s, list, list->zeros[k]);
  list->zero_count = is_root ? 0 : list->zero_count;
  found->negative += s->options->symmetry == SPG_LDU_HERMITIAN ? front->negative : 0;
}

/* `numbers` has each front's supernode, or -1 if it kept no pivot. Parents follow their children.
 */
static void link_supernodes(const search *s, int32_t *numbers, spg_supernodes *order) {
  for (int32_t f = s->layout.front_count - 1; f >= 0; f--) {
    int32_t parent = s->layout.fronts[f].parent < 0 ? -1 : numbers[s->layout.fronts[f].parent];
    if (numbers[f] < 0)
      numbers[f] = parent;
    else
      order->parents[numbers[f]] = parent;
  }
}

static spargel_status list_order(const search *s, spg_pool *pool, spg_pool *scratch,
                                 spg_searched_pivots *found) {
  int32_t n = s->start->order, *front_at, *numbers;
  spg_supernodes *order = &found->supernodes;
  listing list = {order};
  *found = (spg_searched_pivots){.supernodes.order = n};
  SPG_NEW(pool, order->rows, n);
  SPG_NEW(pool, order->columns, n);
  SPG_NEW(pool, order->pairs, n);
  SPG_NEW(pool, order->firsts, s->layout.front_count + INT64_C(1));
  SPG_NEW(pool, order->parents, s->layout.front_count);
  SPG_NEW(scratch, list.zeros, n);
  SPG_NEW(scratch, front_at, n);
  SPG_NEW(scratch, numbers, s->layout.front_count);
  for (int32_t f = 0; f < s->layout.front_count; f++)
    front_at[s->layout.fronts[f].first_pivot] = f;
  for (int32_t pivot = 0; pivot < n; pivot += s->layout.fronts[front_at[pivot]].pivots) {
    list_front(s, front_at[pivot], &list, found);
    numbers[front_at[pivot]] = list.count > order->firsts[order->count] ? order->count++ : -1;
    order->firsts[order->count] = list.count;
  }
  link_supernodes(s, numbers, order);
  order->pairs = list.has_pairs ? order->pairs : NULL;
  if (s->options->symmetry == SPG_LDU_HERMITIAN)
    found->positive = n - found->zeros - found->negative;
  return SPARGEL_OK;
}

static spargel_status eliminate(search *s, spg_pool *scratch) {
  spg_supernodes unpaired = *s->start;
  unpaired.pairs = NULL;
  SPG_TRY(spg_lay_out_fronts(s->context, scratch, &s->A->by_row, &s->A->by_column, &unpaired,
                             &s->layout, NULL));
  SPG_NEW(scratch, s->fronts, s->layout.front_count);
  SPG_NEW(scratch, s->queue, s->layout.front_count);
  SPG_NEW(scratch, s->row_places, s->start->order);
  SPG_NEW(scratch, s->column_places, s->start->order);
  spg_invert_order(s->start->rows, s->start->order, s->row_places);
  spg_invert_order(s->start->columns, s->start->order, s->column_places);
  for (int32_t f = 0; f < s->layout.front_count; f++) {
    s->entries += entries_of(s, s->layout.fronts[f].size, s->layout.fronts[f].pivots);
    s->work += work_of(s->layout.fronts[f].size, s->layout.fronts[f].pivots);
  }
  for (int32_t stage = 0; stage < s->layout.stage_count; stage++)
    SPG_TRY(do_stage(s, s->layout.stage_starts[stage], s->layout.stage_starts[stage + 1]));
  return SPARGEL_OK;
}

spargel_status spg_search_pivots(spargel_context *context, spg_pool *pool, const spg_host_matrix *A,
                                 const spg_supernodes *start, const spg_search_options *options,
                                 spg_searched_pivots *found) {
  spg_pool scratch = {0};
  search s = {context,
              A,
              start,
              options,
              options->symmetry != SPG_LDU_UNSYMMETRIC,
              {options->symmetry, A->parts == 2 ? SPARGEL_CF64 : SPARGEL_F64}};
  spargel_status status = eliminate(&s, &scratch);
  if (status == SPARGEL_OK)
    status = list_order(&s, pool, &scratch, found);
  for (int32_t f = 0; s.fronts && f < s.layout.front_count; f++) {
    free(s.fronts[f].candidates);
    free(s.fronts[f].values);
  }
  spg_pool_free(&scratch);
  return status;
}
