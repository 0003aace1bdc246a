#include "backend/cuda/ldu_schedule.h"

#include <stdlib.h>

#include "core/host.h"

enum {
  LARGEST_SMALL_FRONT = 2048, /* if none is larger, small tiles waste less than large ones save */
  BAND = 8 /* columns of tiles that are taken row by row, so that they share L in the cache */
};

static spg_ldu_storage storage(const spargel_context *context, spargel_type type, int32_t largest) {
  bool fits = type != SPARGEL_CF64 &&
              spg_ldu_shared_bytes(64, type) <= spg_cuda_state_of(context)->shared_bytes;
  return (spg_ldu_storage){fits && largest > LARGEST_SMALL_FRONT ? 64 : 32, true};
}

static int32_t line_count(const spg_ldu_schedule *schedule, int32_t f) {
  return spg_tiles_across(schedule->layout->fronts[f].size, schedule->layout->storage.tile);
}

static int32_t strip_count(const spg_ldu_schedule *schedule, int32_t f) {
  return spg_tiles_across(schedule->layout->fronts[f].pivots, schedule->layout->storage.tile);
}

/* Returns the front's tasks in a factorization. */
static int32_t describe_front(spg_ldu_schedule *schedule, int32_t f) {
  const spg_ldu_front *from = &schedule->layout->fronts[f];
  spg_cuda_front *to = &schedule->host_fronts[f];
  int64_t lines = line_count(schedule, f);
  int32_t tiles =
      (int32_t)(lines + spg_side_count(schedule->layout->symmetry) * lines * (lines - 1) / 2);
  *to = (spg_cuda_front){from->panel,
                         from->first_row,
                         schedule->tiles.updates[f],
                         from->size,
                         from->pivots,
                         from->first_pivot,
                         from->parent,
                         (int32_t)schedule->line_count,
                         to->child_tiles,
                         to->child_lines};
  schedule->line_count += lines;
  if (from->parent >= 0) {
    schedule->host_fronts[from->parent].child_tiles += tiles;
    schedule->host_fronts[from->parent].child_lines += (int32_t)lines;
  }
  return tiles;
}

static spg_cuda_task task_of(const spg_ldu_schedule *schedule, int32_t f, int32_t row,
                             int32_t column) {
  const int32_t *start =
      &schedule->tiles.part_starts[spg_tile_number(&schedule->tiles, f, row, column)];
  return (spg_cuda_task){f, (int16_t)row, (int16_t)column, start[0], start[1] - start[0]};
}

static void append(spg_cuda_task_list *list, spg_cuda_task task) {
  list->tasks[list->count++] = task;
}

static void add_tile(spg_ldu_schedule *schedule, int32_t f, int32_t row, int32_t column) {
  spg_cuda_task task = task_of(schedule, f, row, column);
  append(&schedule->factorization, task);
  if (row == column || schedule->layout->symmetry != SPG_LDU_UNSYMMETRIC)
    return;
  task.column = (int16_t)row;
  task.row = (int16_t)column;
  append(&schedule->factorization, task);
}

/* All the fronts advance together, a strip at a time, so that few blocks have to wait. */
static void add_strips(spg_ldu_schedule *schedule, int32_t *open, int32_t count) {
  for (int32_t strip = 0; count > 0; strip++) {
    int32_t left = 0;
    for (int32_t i = 0; i < count; i++) {
      add_tile(schedule, open[i], strip, strip);
      append(&schedule->forward, task_of(schedule, open[i], strip, strip));
      append(&schedule->backward, task_of(schedule, open[i], strip, strip));
    }
    for (int32_t i = 0; i < count; i++) {
      for (int32_t row = strip + 1; row < line_count(schedule, open[i]); row++)
        add_tile(schedule, open[i], row, strip);
      if (strip + 1 < strip_count(schedule, open[i]))
        open[left++] = open[i];
    }
    count = left;
  }
}

static void add_update_matrix(spg_ldu_schedule *schedule, int32_t f) {
  int32_t lines = line_count(schedule, f);
  for (int32_t row = strip_count(schedule, f); row < lines; row++)
    append(&schedule->forward, task_of(schedule, f, row, row));
  for (int32_t first = strip_count(schedule, f); first < lines; first += BAND)
    for (int32_t row = first; row < lines; row++)
      for (int32_t column = first; column <= row && column < first + BAND; column++)
        add_tile(schedule, f, row, column);
}

static void add_stage(spg_ldu_schedule *schedule, int32_t stage, int32_t *open) {
  int32_t first = schedule->layout->stage_starts[stage];
  int32_t count = schedule->layout->stage_starts[stage + 1] - first;
  for (int32_t i = 0; i < count; i++)
    open[i] = first + i;
  add_strips(schedule, open, count);
  for (int32_t i = 0; i < count; i++)
    add_update_matrix(schedule, first + i);
}

static spargel_status end_span(spg_ldu_schedule *schedule, spg_cuda_span span) {
  if ((schedule->span_count & (schedule->span_count - 1)) == 0) {
    void *more = spg_host_resize(schedule->spans, 2 * schedule->span_count + 1, sizeof span);
    if (!more)
      return SPARGEL_OUT_OF_MEMORY;
    schedule->spans = more;
  }
  schedule->spans[schedule->span_count++] = span;
  schedule->multiplications += span.multiplications;
  return SPARGEL_OK;
}

/* Cuts the tasks that the latest run added into launches. */
static spargel_status add_spans(spg_ldu_schedule *schedule, int64_t first) {
  const spg_cuda_task_list *list = &schedule->factorization;
  double tile = schedule->layout->storage.tile, sum = 0;
  double each = tile * tile * tile * (double)schedule->batch;
  for (int64_t t = first; t < list->count; t++) {
    spg_cuda_task task = list->tasks[t];
    sum += each *
           (double)(1 + spg_min(spg_min(task.row, task.column), strip_count(schedule, task.front)));
    if (sum < SPG_LDU_SPAN_MULTIPLICATIONS && t + 1 < list->count)
      continue;
    SPG_TRY(end_span(schedule, (spg_cuda_span){t + 1, sum}));
    sum = 0;
  }
  return SPARGEL_OK;
}

static spargel_status list_tasks(spg_ldu_schedule *schedule, int32_t *open) {
  const spg_ldu_tiles *tiles = &schedule->tiles;
  for (int32_t run = 0; run < tiles->run_count; run++) {
    int64_t first = schedule->factorization.count;
    for (int32_t stage = tiles->run_starts[run]; stage < tiles->run_starts[run + 1]; stage++)
      add_stage(schedule, stage, open);
    SPG_TRY(add_spans(schedule, first));
  }
  return SPARGEL_OK;
}

static spargel_status fill_schedule(spg_ldu_schedule *schedule) {
  const spg_ldu_layout *layout = schedule->layout;
  spg_pool *pool = &schedule->until_open;
  /* Runs save launches, but may not cost much more memory than the factors do. */
  int64_t run_size = spg_min(2 * layout->factor_size, (1 << 26) / schedule->batch), tasks = 0;
  SPG_TRY(spg_cut_into_tiles(pool, layout, run_size, schedule->arena.context->threads,
                             &schedule->tiles));
  SPG_NEW(pool, schedule->host_fronts, layout->front_count);
  for (int32_t f = 0; f < layout->front_count; f++) {
    if (line_count(schedule, f) > INT16_MAX)
      return SPG_FAIL(SPARGEL_OUT_OF_MEMORY, "out of memory: a front has %d rows",
                      layout->fronts[f].size);
    tasks += describe_front(schedule, f);
  }
  int32_t *open;
  SPG_NEW(pool, schedule->factorization.tasks, tasks);
  SPG_NEW(pool, schedule->forward.tasks, schedule->line_count);
  SPG_NEW(pool, schedule->backward.tasks, schedule->line_count);
  SPG_NEW(pool, open, layout->front_count);
  return list_tasks(schedule, open);
}

/* One of the schedule's arrays on the device, and what it is copied from, if anything. */
typedef struct {
  spg_array *array;
  spargel_type type;
  int64_t count;
  const void *from;
} device_array;

enum { ARRAY_COUNT = 9 };

static device_array records(spg_array *array, int64_t count, size_t size, const void *from) {
  return (device_array){array, SPARGEL_I32, count * (int64_t)(size / 4), from};
}

static device_array task_records(spg_cuda_task_list *list) {
  return records(&list->array, list->count, sizeof *list->tasks, list->tasks);
}

static void list_arrays(spg_ldu_schedule *s, device_array arrays[ARRAY_COUNT]) {
  const spg_ldu_layout *layout = s->layout;
  int64_t counters = 1 + spg_counter_count(s) * s->batch * spg_groups_at_once(s);
  arrays[0] = records(&s->fronts, layout->front_count, sizeof *s->host_fronts, s->host_fronts);
  arrays[1] = records(&s->parts, spg_part_total(&s->tiles), sizeof(spg_ldu_part), s->tiles.parts);
  arrays[2] = task_records(&s->factorization);
  arrays[3] = task_records(&s->forward);
  arrays[4] = task_records(&s->backward);
  arrays[5] = (device_array){&s->rows, SPARGEL_I32, layout->row_count, layout->rows};
  arrays[6] =
      (device_array){&s->pairs, SPARGEL_I8, layout->pairs ? layout->order : 0, layout->pairs};
  arrays[7] = (device_array){&s->workspace, layout->type, s->tiles.workspace * s->batch};
  arrays[8] = (device_array){&s->counters, SPARGEL_I32, counters};
}

static void destroy(spg_ldu_schedule *schedule) {
  if (!schedule)
    return;
  spg_arena_free(&schedule->arena);
  spg_pool_free(&schedule->until_open);
  free(schedule->spans);
  free(schedule);
}

static spargel_status plan(spargel_context *context, const spg_ldu_layout *layout, int64_t batch,
                           spg_ldu_schedule **schedule, int64_t *bytes) {
  spg_ldu_schedule *fresh = spg_host_alloc(1, sizeof *fresh);
  if (!fresh)
    return SPARGEL_OUT_OF_MEMORY;
  *fresh = (spg_ldu_schedule){{.context = context}, layout, batch};
  spargel_status status = fill_schedule(fresh);
  if (status != SPARGEL_OK) {
    destroy(fresh);
    return status;
  }
  device_array arrays[ARRAY_COUNT];
  list_arrays(fresh, arrays);
  *bytes = 0;
  for (int i = 0; i < ARRAY_COUNT; i++)
    *bytes += arrays[i].count * (int64_t)spargel_type_size(arrays[i].type);
  *schedule = fresh;
  return SPARGEL_OK;
}

static spargel_status open_schedule(spg_ldu_schedule *schedule) {
  device_array arrays[ARRAY_COUNT];
  list_arrays(schedule, arrays);
  for (const device_array *a = arrays; a < arrays + ARRAY_COUNT; a++) {
    SPG_TRY(spg_arena_alloc(&schedule->arena, a->type, a->count, a->array));
    if (a->from)
      SPG_TRY(spg_upload(schedule->arena.context, *a->array, a->from));
  }
  spg_pool_free(&schedule->until_open);
  return SPARGEL_OK;
}

const spg_ldu_ops spg_cuda_ldu_ops = {
    .storage = storage,
    .plan = plan,
    .open = open_schedule,
    .destroy = destroy,
    .factorize = spg_cuda_ldu_factorize,
    .solve = spg_cuda_ldu_solve,
};
