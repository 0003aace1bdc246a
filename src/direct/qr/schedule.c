#include "direct/qr/schedule.h"

#include "backend/values.h"

typedef void front_fn(const spg_schedule *schedule, int32_t stage, int32_t f, void *data);

/* The widest fronts come first, so the threads take turns. Even a team of one costs a system call.
 */
static void for_each_front(const spg_schedule *schedule, int32_t stage, front_fn *visit,
                           void *data) {
  enum { FRONTS_A_TURN = 32 };
  const spg_stage_start *start = &schedule->analysis->starts[stage];
  int threads = spg_threads_for(schedule->threads, 2 * (start[1].column - start[0].column));
  if (threads == 1) {
    for (int32_t f = start[0].front; f < start[1].front; f++)
      visit(schedule, stage, f, data);
    return;
  }
#pragma omp parallel for schedule(static, FRONTS_A_TURN) num_threads(spg_team_size(threads))
  for (int32_t f = start[0].front; f < start[1].front; f++)
    visit(schedule, stage, f, data);
}

spargel_status spg_open_schedule(spg_schedule *schedule) {
  const spg_analysis *analysis = schedule->analysis;
  const spg_stage_start *end = &analysis->starts[analysis->stage_count];
  for (const spg_stage_start *start = analysis->starts; start < end; start++)
    schedule->widest = spg_max(schedule->widest, start[1].column - start[0].column);
  schedule->fronts = analysis->fronts;
  SPG_NEW(&schedule->pool, schedule->strips, end->strip);
  SPG_NEW(&schedule->pool, schedule->sizes, analysis->stage_count + 1);
  SPG_NEW(&schedule->pool, schedule->stairs, schedule->widest);
  SPG_NEW(&schedule->pool, schedule->row_places, analysis->permuted.rows);
  /* Whatever its rank, a front passes on no more rows than it has columns after its pivots. */
  int64_t most_rows =
      analysis->permuted.rows + end->column - (analysis->permuted.cols - analysis->singletons);
  SPG_NEW(&schedule->pool, schedule->slots, most_rows);
  SPG_NEW(&schedule->pool, schedule->destinations, most_rows);
  return SPARGEL_OK;
}

void spg_close_schedule(spg_schedule *schedule) {
  spg_pool_free(&schedule->pool);
  *schedule = (spg_schedule){0};
}

void spg_rewind_schedule(spg_schedule *schedule, int32_t stage) {
  const spg_analysis *analysis = schedule->analysis;
  schedule->rank = analysis->singletons;
  schedule->r_entries = analysis->permuted.offsets[analysis->singletons];
  schedule->q_entries = 0;
  schedule->flops = 0;
  for (int32_t earlier = 0; earlier < stage; earlier++)
    spg_settle_stage(schedule, earlier);
}

/* They form a trapezoid: the first begins at the first column that is no pivot, and so on. */
static int32_t rows_passed_on(const spg_front *front) {
  return (int32_t)spg_min(front->rows - front->rank, front->cols - front->pivots);
}

/* Sorts a front's rows by their first columns. The first visit counts those that begin at each
 * column. Once `stairs` says where they go instead, the second places them. */
SPG_INLINE void visit_rows(const spg_schedule *schedule, int32_t stage, int32_t f, bool place) {
  const spg_analysis *analysis = schedule->analysis;
  const spg_front *front = &schedule->fronts[f];
  int32_t *stairs = schedule->stairs + front->first_column;
  int32_t *slots = schedule->slots + schedule->sizes[stage].first_slot + front->first_row;
  for (int32_t row = analysis->own_rows[f]; row < analysis->own_rows[f + 1]; row++) {
    int32_t i = stairs[analysis->entry_columns[analysis->permuted.offsets[row]]]++;
    if (place)
      slots[schedule->row_places[row] = i] = row;
  }
  for (int32_t next = front->child; next >= 0;) {
    const spg_stage_start *before = &analysis->starts[stage - 1];
    const spg_front *child = &schedule->fronts[before->front + next];
    const int32_t *firsts =
        analysis->relatives + before->column + child->first_column + child->pivots;
    int64_t first = schedule->sizes[stage - 1].first_slot + child->first_row + child->rank;
    for (int32_t k = 0, count = rows_passed_on(child); k < count; k++) {
      int32_t i = stairs[firsts[k]]++;
      if (place)
        slots[schedule->destinations[first + k] = i] = schedule->slots[first + k];
    }
    next = child->sibling;
  }
}

static void build_staircase(const spg_schedule *schedule, int32_t stage, int32_t f, void *data) {
  const spg_stage_start *start = &schedule->analysis->starts[stage];
  const spg_front *front = &schedule->fronts[f];
  int32_t *stairs = schedule->stairs + front->first_column;
  spg_fill_ints(stairs, front->cols, 0);
  visit_rows(schedule, stage, f, false);
  for (int32_t column = 0, rows = 0; column < front->cols; column++) {
    int32_t count = stairs[column];
    stairs[column] = rows;
    rows += count;
  }
  visit_rows(schedule, stage, f, true);
  for (int s = 0; s < spg_strip_count(front); s++) {
    int32_t end = s * SPG_STRIP + spg_strip_width(front, s);
    schedule->strips[start->strip + front->first_strip + s] =
        (spg_strip){.front = f - start->front,
                    .height = (int32_t)spg_min(front->rows, spg_max(stairs[end - 1], end))};
  }
}

static void count_front_rows(const spg_schedule *schedule, int32_t stage, int32_t f, void *data) {
  const spg_analysis *analysis = schedule->analysis;
  spg_front *front = &schedule->fronts[f];
  front->rows = analysis->own_rows[f + 1] - analysis->own_rows[f];
  for (int32_t next = front->child; next >= 0;) {
    const spg_front *child = &schedule->fronts[analysis->starts[stage - 1].front + next];
    front->rows += rows_passed_on(child);
    next = child->sibling;
  }
}

static void count_rows(spg_schedule *schedule, int32_t stage) {
  const spg_stage_start *start = &schedule->analysis->starts[stage];
  spg_stage_size *size = &schedule->sizes[stage];
  *size = (spg_stage_size){.first_slot = size->first_slot};
  for_each_front(schedule, stage, count_front_rows, NULL);
  for (int32_t f = start[0].front; f < start[1].front; f++) {
    spg_front *front = &schedule->fronts[f];
    front->first_row = size->rows;
    size->rows += front->rows;
    size->tallest = (int32_t)spg_max(size->tallest, front->rows);
  }
  size[1].first_slot = size->first_slot + size->rows;
}

void spg_plan_stage(spg_schedule *schedule, int32_t stage) {
  const spg_stage_start *start = &schedule->analysis->starts[stage];
  spg_stage_size *size = &schedule->sizes[stage];
  count_rows(schedule, stage);
  for_each_front(schedule, stage, build_staircase, NULL);
  spg_strip *strip = schedule->strips + start->strip;
  for (int32_t f = start[0].front; f < start[1].front; f++) {
    const spg_front *front = &schedule->fronts[f];
    for (int s = 0; s < spg_strip_count(front); s++, strip++) {
      int64_t t_size = spg_t_size(front, s);
      strip->place = size->workspace;
      size->workspace += (int64_t)strip->height * spg_strip_width(front, s) + t_size * t_size;
    }
  }
}

typedef struct {
  spargel_type type;
  void *targets;
  int32_t first_entry;
} target_list;

static void aim_front(const spg_schedule *schedule, int32_t stage, int32_t f, void *data) {
  const target_list list = *(target_list *)data;
  const spg_analysis *analysis = schedule->analysis;
  const int32_t *offsets = analysis->permuted.offsets;
  const spg_strip *strips =
      schedule->strips + analysis->starts[stage].strip + schedule->fronts[f].first_strip;
  for (int32_t row = analysis->own_rows[f], end = analysis->own_rows[f + 1]; row < end; row++)
    for (int32_t k = offsets[row], stop = offsets[row + 1], i = schedule->row_places[row]; k < stop;
         k++)
      spg_set_index(list.targets, list.type, k - list.first_entry,
                    spg_column_place(strips, analysis->entry_columns[k]) + i);
}

void spg_aim_entries(const spg_schedule *schedule, int32_t stage, spargel_type type,
                     void *targets) {
  target_list list = {type, targets, spg_first_entry(schedule->analysis, stage)};
  for_each_front(schedule, stage, aim_front, &list);
}

static void settle_front(spg_schedule *schedule, spg_front *front, spg_strip *strips,
                         int64_t *factors) {
  int32_t last = front->pivots - 1;
  front->rank = spg_rows_taken(&strips[last / SPG_STRIP], last % SPG_STRIP + 1);
  schedule->rank += front->rank;
  for (int32_t column = 0; column < front->pivots; column++)
    if (spg_is_live(&strips[column / SPG_STRIP], column % SPG_STRIP))
      schedule->r_entries += front->cols - column;
  for (int s = 0; s < spg_strip_count(front); s++) {
    spg_strip *strip = &strips[s];
    int64_t live = spg_live_count(strip), height = strip->height - strip->top;
    int64_t width = spg_strip_width(front, s), entries = live * height - live * (live - 1) / 2;
    strip->r_place = *factors;
    strip->q_place = strip->r_place + spg_r_height(front, strip) * width;
    *factors = strip->q_place + (schedule->keep_q ? live * height : 0);
    schedule->q_entries += schedule->keep_q ? entries : 0;
    schedule->flops += 4 * (double)entries * (front->cols - s * SPG_STRIP - (double)live / 2);
  }
}

void spg_settle_stage(spg_schedule *schedule, int32_t stage) {
  const spg_stage_start *start = &schedule->analysis->starts[stage];
  schedule->sizes[stage].factors = 0;
  for (int32_t f = start[0].front; f < start[1].front; f++) {
    spg_front *front = &schedule->fronts[f];
    settle_front(schedule, front, schedule->strips + start->strip + front->first_strip,
                 &schedule->sizes[stage].factors);
  }
}

static void assume_independence(const spg_schedule *schedule, int32_t stage, int32_t f,
                                void *data) {
  const spg_front *front = &schedule->fronts[f];
  const int32_t *stairs = schedule->stairs + front->first_column;
  spg_strip *strips =
      schedule->strips + schedule->analysis->starts[stage].strip + front->first_strip;
  for (int s = 0, taken = 0; s < spg_strip_count(front); s++) {
    int first = s * SPG_STRIP, width = spg_strip_width(front, s), j = 0;
    uint32_t live = 0;
    strips[s].top = taken;
    for (; j < width && first + j < front->pivots; j++)
      if (taken < stairs[first + j]) {
        live |= 1U << j;
        taken++;
      }
    int later = (int)spg_max(spg_min(width - j, front->rows - taken), 0);
    strips[s].live = live | (uint32_t)(((UINT64_C(1) << later) - 1) << j);
    taken += later;
  }
}

void spg_predict_schedule(spg_schedule *schedule) {
  spg_rewind_schedule(schedule, 0);
  for (int32_t stage = 0; stage < schedule->analysis->stage_count; stage++) {
    spg_plan_stage(schedule, stage);
    for_each_front(schedule, stage, assume_independence, NULL);
    spg_settle_stage(schedule, stage);
  }
}

static void list_r_slots(const spg_schedule *schedule, int32_t stage, int32_t f, void *data) {
  const spg_stage_start *start = &schedule->analysis->starts[stage];
  const spg_front *front = &schedule->fronts[f];
  const spg_strip *strips = schedule->strips + start->strip + front->first_strip;
  const int32_t *slot = schedule->slots + schedule->sizes[stage].first_slot + front->first_row;
  int32_t *own = (int32_t *)data + schedule->analysis->columns[start->column + front->first_column];
  for (int32_t j = 0; j < front->pivots; j++)
    own[j] = spg_is_live(&strips[j / SPG_STRIP], j % SPG_STRIP) ? *slot++ : -1;
}

void spg_find_r_slots(const spg_schedule *schedule, int32_t *r_slots) {
  for (int32_t i = 0; i < schedule->analysis->singletons; i++)
    r_slots[i] = i;
  for (int32_t stage = 0; stage < schedule->analysis->stage_count; stage++)
    for_each_front(schedule, stage, list_r_slots, r_slots);
}
