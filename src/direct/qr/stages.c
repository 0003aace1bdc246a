/* The numeric factorization: traverses the tree a stage at a time, with two workspaces in turn.
 * Only the strips' marks of their live columns come back from the device, in the one wait of each
 * stage. While they are as predicted, the schedule stands as it was first uploaded. */
#include <string.h>

#include "backend/qr_work.h"
#include "direct/qr/factors.h"

enum {
  FRONT_WORDS = sizeof(spg_front) / sizeof(int32_t),
  STRIP_WORDS = sizeof(spg_strip) / sizeof(int32_t)
};

typedef struct {
  spg_factors *F;
  spargel_context *device;
  spg_arena scratch;
  spg_pool pool;
  spg_array values, workspaces[2], targets, destinations;
  spg_array room; /* what is left of the latest array for factors */
  int64_t *host_targets;
  spg_strip *found; /* a stage's strips, as the device left them */
  bool replans;
} traversal;

int64_t spg_largest_workspace(const spg_schedule *schedule, int parity) {
  int64_t largest = 0;
  for (int32_t stage = parity; stage < schedule->analysis->stage_count; stage += 2)
    largest = spg_max(largest, schedule->sizes[stage].workspace);
  return largest;
}

spg_stage spg_stage_of(const spg_factors *F, int32_t stage) {
  const spg_stored_stages *stored = &F->stored;
  const spg_stage_start *start = &F->analysis.starts[stage];
  const spg_stage_size *size = &F->schedule.sizes[stage];
  int64_t fronts = start[1].front - start->front, strips = start[1].strip - start->strip;
  int64_t columns = start[1].column - start->column;
  return (spg_stage){.front_count = (int32_t)fronts,
                     .strip_count = (int32_t)strips,
                     .tallest = size->tallest,
                     .fronts = spg_array_slice(stored->fronts, (int64_t)start->front * FRONT_WORDS,
                                               fronts * FRONT_WORDS),
                     .strips = spg_array_slice(stored->strips, (int64_t)start->strip * STRIP_WORDS,
                                               strips * STRIP_WORDS),
                     .slots = spg_array_slice(stored->slots, size->first_slot, size->rows),
                     .columns = spg_array_slice(stored->columns, start->column, columns),
                     .relatives = spg_array_slice(stored->relatives, start->column, columns),
                     .factors = stored->factors[stage],
                     .host_fronts = F->schedule.fronts + start->front};
}

static spargel_status open_stored(spg_factors *F) {
  const spg_analysis *analysis = &F->analysis;
  const spg_stage_start *end = &analysis->starts[analysis->stage_count];
  spg_stored_stages *stored = &F->stored;
  spg_arena *arena = &stored->arena;
  arena->context = spg_device_of(F);
  SPG_NEW(&stored->pool, stored->factors, analysis->stage_count);
  SPG_TRY(spg_arena_alloc(arena, SPARGEL_I32, (int64_t)end->front * FRONT_WORDS, &stored->fronts));
  SPG_TRY(spg_arena_alloc(arena, SPARGEL_I32, (int64_t)end->strip * STRIP_WORDS, &stored->strips));
  SPG_TRY(spg_arena_alloc(arena, SPARGEL_I32, end->column, &stored->columns));
  SPG_TRY(spg_arena_alloc(arena, SPARGEL_I32, end->column, &stored->relatives));
  SPG_TRY(spg_queue_upload(arena->context, stored->fronts, F->schedule.fronts));
  SPG_TRY(spg_queue_upload(arena->context, stored->strips, F->schedule.strips));
  SPG_TRY(spg_queue_upload(arena->context, stored->columns, analysis->columns));
  return spg_upload(arena->context, stored->relatives, analysis->relatives);
}

void spg_free_stages(spg_stored_stages *stored) {
  spg_arena_free(&stored->arena);
  spg_pool_free(&stored->pool);
  *stored = (spg_stored_stages){0};
}

/* The first `count` elements of an array that is replaced if it is too short: dependent columns
 * leave more rows than were predicted. */
static spargel_status reserve(traversal *job, spg_array *array, spargel_type type, int64_t count,
                              spg_array *part) {
  if (array->type != type || array->count < count) {
    spg_arena_drop(&job->scratch, *array);
    SPG_TRY(spg_check_fit(job->F));
    SPG_TRY(spg_arena_alloc(&job->scratch, type, count, array));
  }
  *part = spg_array_slice(*array, 0, count);
  return SPARGEL_OK;
}

static spargel_status open_traversal(traversal *job) {
  const spg_factors *F = job->F;
  const spg_precisions *precisions = &F->settings->precisions;
  int64_t most_entries = 0, most_strips = 0, most_rows = 0;
  for (int32_t stage = 0; stage < F->analysis.stage_count; stage++) {
    most_entries = spg_max(most_entries, spg_first_entry(&F->analysis, stage + 1) -
                                             spg_first_entry(&F->analysis, stage));
    most_strips =
        spg_max(most_strips, F->analysis.starts[stage + 1].strip - F->analysis.starts[stage].strip);
    most_rows = spg_max(most_rows, F->schedule.sizes[stage].rows);
  }
  SPG_NEW(&job->pool, job->host_targets, most_entries);
  SPG_NEW(&job->pool, job->found, most_strips);
  SPG_TRY(spg_arena_alloc(&job->scratch, SPARGEL_I32, most_entries, &job->targets));
  SPG_TRY(spg_arena_alloc(&job->scratch, SPARGEL_I32, most_rows, &job->destinations));
  for (int parity = 0; parity < 2; parity++)
    SPG_TRY(spg_arena_alloc(&job->scratch, precisions->inner_type,
                            spg_largest_workspace(&F->schedule, parity), &job->workspaces[parity]));
  spg_array wide = job->values = F->copy.matrix->values;
  if (wide.type == precisions->inner_type)
    return SPARGEL_OK;
  SPG_TRY(spg_arena_alloc(&job->scratch, precisions->inner_type, wide.count, &job->values));
  return spg_send_in(precisions, wide, job->values);
}

static spargel_status upload_shapes(const traversal *job, int32_t stage) {
  const spg_schedule *schedule = &job->F->schedule;
  spg_stage view = spg_stage_of(job->F, stage);
  SPG_TRY(spg_upload(job->device, view.fronts, view.host_fronts));
  return spg_upload(job->device, view.strips,
                    schedule->strips + schedule->analysis->starts[stage].strip);
}

/* Puts a stage's own rows into an empty workspace. */
static spargel_status begin_stage(traversal *job, int32_t stage, spg_array *workspace) {
  spg_schedule *schedule = &job->F->schedule;
  if (job->replans) {
    spg_plan_stage(schedule, stage);
    SPG_TRY(upload_shapes(job, stage));
  }
  int64_t size = schedule->sizes[stage].workspace;
  int32_t first = spg_first_entry(schedule->analysis, stage);
  int32_t entries = spg_first_entry(schedule->analysis, stage + 1) - first;
  spg_array targets;
  SPG_TRY(reserve(job, &job->workspaces[stage % 2], job->values.type, size, workspace));
  SPG_TRY(reserve(job, &job->targets, spg_index_type_for(size), entries, &targets));
  spg_aim_entries(schedule, stage, targets.type, job->host_targets);
  SPG_TRY(spg_queue_upload(job->device, targets, job->host_targets));
  SPG_TRY(spg_zero(job->device, *workspace));
  return spg_scatter(job->device, spg_array_slice(job->values, first, entries), ex_at(targets),
                     entries, *workspace);
}

/* Small stages share an array, sized by the prediction: that saves allocations, and on a CPU lets
 * the system use large pages. */
static spargel_status place_factors(traversal *job, int32_t stage, spg_array *factors) {
  enum { SHARED_ELEMENTS = 1 << 22 };
  spg_factors *F = job->F;
  const spg_stage_size *sizes = F->schedule.sizes;
  int64_t needed = sizes[stage].factors, count = needed;
  if (stage == 0 || job->room.count < needed) {
    for (int32_t next = stage + 1;
         next < F->analysis.stage_count && count + sizes[next].factors <= SHARED_ELEMENTS; next++)
      count += sizes[next].factors;
    SPG_TRY(spg_check_fit(F));
    SPG_TRY(spg_arena_alloc(&F->stored.arena, job->values.type, count, &job->room));
  }
  *factors = spg_array_slice(job->room, 0, needed);
  job->room = spg_array_slice(job->room, needed, job->room.count - needed);
  return SPARGEL_OK;
}

static spargel_status settle_stage(traversal *job, int32_t stage, spg_array strips) {
  spg_schedule *schedule = &job->F->schedule;
  spg_strip *planned = schedule->strips + schedule->analysis->starts[stage].strip;
  SPG_TRY(spg_download(job->device, strips, job->found));
  if (!job->replans && memcmp(job->found, planned, spg_array_bytes(strips)) == 0)
    return SPARGEL_OK;
  if (!job->replans)
    spg_rewind_schedule(schedule, stage);
  job->replans = true;
  memcpy(planned, job->found, spg_array_bytes(strips));
  spg_settle_stage(schedule, stage);
  return upload_shapes(job, stage);
}

/* Replaces `workspace` with that of the next stage. */
static spargel_status run_stage(traversal *job, int32_t stage, spg_array *workspace) {
  spg_factors *F = job->F;
  spg_schedule *schedule = &F->schedule;
  const spg_qr_ops *ops = job->device->backend->qr;
  const spg_stage_size *size = &schedule->sizes[stage];
  spg_stage view = spg_stage_of(F, stage), next;
  SPG_TRY(ops->factorize(job->device, &view, *workspace, F->options.tolerance));
  SPG_TRY(settle_stage(job, stage, view.strips));
  SPG_TRY(place_factors(job, stage, &view.factors));
  F->stored.factors[stage] = view.factors;
  spg_packing packing = {.workspace = *workspace, .keep_q = schedule->keep_q};
  if (stage + 1 < F->analysis.stage_count) {
    SPG_TRY(begin_stage(job, stage + 1, workspace));
    SPG_TRY(reserve(job, &job->destinations, SPARGEL_I32, size->rows, &packing.destinations));
    SPG_TRY(spg_queue_upload(job->device, packing.destinations,
                             schedule->destinations + size->first_slot));
    next = spg_stage_of(F, stage + 1);
    packing.next = &next;
    packing.next_workspace = *workspace;
  }
  return ops->pack(job->device, &view, &packing);
}

/* The share of the predicted work that comes before each stage, and then 1. */
static void predict_shares(const spg_analysis *analysis, double *shares) {
  for (int32_t stage = 0; stage < analysis->stage_count; stage++) {
    shares[stage + 1] = shares[stage] + 1;
    for (int32_t f = analysis->starts[stage].front; f < analysis->starts[stage + 1].front; f++)
      shares[stage + 1] += spg_front_work(&analysis->fronts[f]);
  }
  for (int32_t stage = 1; stage <= analysis->stage_count; stage++)
    shares[stage] /= shares[analysis->stage_count];
}

static spargel_status traverse(traversal *job) {
  spg_factors *F = job->F;
  int32_t stages = F->analysis.stage_count;
  spg_array workspace;
  double *shares;
  SPG_NEW(&job->pool, shares, stages + 1);
  predict_shares(&F->analysis, shares);
  if (stages == 0)
    return SPARGEL_OK;
  SPG_TRY(open_stored(F));
  SPG_TRY(open_traversal(job));
  SPG_TRY(begin_stage(job, 0, &workspace));
  for (int32_t stage = 0; stage < stages; stage++) {
    spg_begin_phase(job->device, (spg_phase){"factorizing", shares[stage], shares[stage + 1]});
    SPG_TRY(spg_phase_checkpoint(job->device, 0));
    SPG_TRY(run_stage(job, stage, &workspace));
  }
  SPG_TRY(spg_check_fit(F));
  SPG_TRY(spg_arena_alloc(&F->stored.arena, SPARGEL_I32, F->schedule.sizes[stages].first_slot,
                          &F->stored.slots));
  return spg_queue_upload(job->device, F->stored.slots, F->schedule.slots);
}

spargel_status spg_factorize_stages(spg_factors *F) {
  traversal job = {F, spg_device_of(F), {.context = spg_device_of(F)}};
  spargel_status status = traverse(&job);
  /* Queued uploads read the host's arrays until then, even after a failure. */
  spargel_status waited = spargel_synchronize(job.device);
  spg_arena_free(&job.scratch);
  spg_pool_free(&job.pool);
  return status == SPARGEL_OK ? waited : status;
}
