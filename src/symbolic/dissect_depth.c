/* The separators of one depth. The device searches, cuts and refines; meanwhile host threads bisect
 * the coarse graphs, which are too small to fill it. */
#include "symbolic/dissect_depth.h"

#include "backend/primitives.h"
#include "symbolic/tasks.h"

spargel_status spg_run_dissection_step(spg_device_dissector *job, int step) {
  spargel_context *context = job->arena.context;
  return context->backend->dissection->run_step(context, &job->arrays, step);
}

spargel_status spg_resize_table(spg_device_dissector *job, int64_t count) {
  if (count > job->table_space.count) {
    spg_arena_drop(&job->arena, job->table_space);
    job->table_space = (spg_array){0};
    SPG_TRY(spg_arena_alloc(&job->arena, SPARGEL_I32, count, &job->table_space));
  }
  job->arrays.table = spg_array_slice(job->table_space, 0, count);
  return SPARGEL_OK;
}

spargel_status spg_upload_table(spg_device_dissector *job, const int32_t *entries, int64_t count) {
  SPG_TRY(spg_resize_table(job, count));
  return spg_upload(job->arena.context, job->arrays.table, entries);
}

static spg_array records_in_use(const spg_device_dissector *job) {
  return spg_array_slice(job->arrays.records, 0, (int64_t)job->depth.count * SPG_RECORD_WORDS);
}

spargel_status spg_upload_records(spg_device_dissector *job) {
  return spg_upload(job->arena.context, records_in_use(job), job->depth.records);
}

spargel_status spg_download_records(spg_device_dissector *job) {
  return spg_download(job->arena.context, records_in_use(job), job->depth.records);
}

spg_separator_costs spg_costs_of_subgraph(const spg_depth *depth, int32_t subgraph) {
  const spg_subgraph_record *record = &depth->records[subgraph];
  return (spg_separator_costs){depth->notes[subgraph].is_connected,
                               record->level_cost,
                               {record->costs[0], record->costs[1]}};
}

bool spg_has_task(const spg_depth *depth, int task) {
  for (int32_t s = 0; s < depth->count; s++)
    if (depth->records[s].task == task)
      return true;
  return false;
}

/* ---- Coarsening ---- */

static bool is_coarsened(const spg_subgraph_notes *notes) {
  return notes->plan.method == SPG_BY_COARSENING || notes->plan.method == SPG_EITHER_WAY;
}

static spargel_status coarsen_whole(spg_device_dissector *job, spg_subgraph_notes *whole) {
  SPG_TRY(spg_coarsen_subgraph(&whole->pool, job->graph, whole->plan.seed, job->threads,
                               &job->first_owners, &whole->coarse));
  job->depth.owner_count = whole->coarse.vertices;
  SPG_NEW(&whole->pool, whole->entries, whole->coarse.vertices);
  job->depth.coarse_table = whole->entries;
  for (int32_t v = 0; v < whole->coarse.vertices; v++)
    whole->entries[v] = v;
  return SPARGEL_OK;
}

static spargel_status bisect_coarse(spg_device_dissector *job, spg_subgraph_notes *notes) {
  SPG_TRY(notes->parent
              ? spg_restrict_coarse(&notes->pool, notes->parent, notes->entries, &notes->coarse)
              : coarsen_whole(job, notes));
  SPG_NEW(&notes->pool, notes->bisection.sides, notes->coarse.vertices);
  return spg_bisect_coarse(&notes->coarse, notes->vertices, notes->plan.seed, job->threads,
                           &notes->bisection);
}

static void ask_for_projection(spg_subgraph_record *record, spg_subgraph_notes *notes) {
  record->task = SPG_TASK_PROJECT;
  record->members = 0;
  record->patience = SPG_PATIENCE;
  for (int side = 0; side <= SPG_SEPARATOR; side++)
    record->side_weights[side] = notes->bisection.weights[side];
  for (int32_t k = 0; k < (notes->parent ? notes->parent : &notes->coarse)->vertices; k++) {
    int32_t v = notes->entries[k];
    notes->entries[k] = v < 0 ? 0 : 4 * (notes->first_coarse + v) + notes->bisection.sides[v];
  }
}

static spargel_status project_and_refine(spg_device_dissector *job) {
  spg_depth *depth = &job->depth;
  int32_t *coarse_vertices = &job->arrays.sizes.coarse_vertices;
  for (int32_t s = 0; s < depth->count; s++) {
    depth->records[s].task = SPG_NO_TASK;
    depth->notes[s].first_coarse = *coarse_vertices;
    *coarse_vertices += depth->notes[s].coarse.vertices;
    if (is_coarsened(&depth->notes[s]))
      ask_for_projection(&depth->records[s], &depth->notes[s]);
  }
  if (!spg_array_present(job->arrays.owners)) {
    SPG_TRY(spg_arena_alloc(&job->arena, SPARGEL_I32, job->graph->vertices, &job->arrays.owners));
    SPG_TRY(spg_upload(job->arena.context, job->arrays.owners, job->first_owners));
  }
  SPG_TRY(spg_upload_records(job));
  SPG_TRY(spg_upload_table(job, depth->coarse_table, depth->owner_count));
  SPG_TRY(spg_run_dissection_step(job, SPG_ASSIGN_SIDES));
  return spg_run_dissection_step(job, SPG_REFINE);
}

/* ---- Both ---- */

typedef struct {
  spg_device_dissector *job;
  int level_tasks; /* 1, or 0 if no subgraph is to be searched */
  spargel_status level_status;
} contest;

/* Levels come first, and so stay on the thread that may use the device. The coarse graphs are tasks
 * of the same loop, or that thread could not help with them afterwards. */
static spargel_status run_task(void *data, int task) {
  contest *entries = data;
  spg_device_dissector *job = entries->job;
  if (task >= entries->level_tasks) {
    spg_subgraph_notes *notes = &job->depth.notes[task - entries->level_tasks];
    return is_coarsened(notes) ? bisect_coarse(job, notes) : SPARGEL_OK;
  }
  spargel_status status = spg_try_device_levels(job);
  return entries->level_status = status == SPARGEL_OK ? spg_download_records(job) : status;
}

static spargel_status try_both(spg_device_dissector *job) {
  contest entries = {job, spg_has_task(&job->depth, SPG_TASK_SEARCH)};
  spargel_status status =
      spg_run_tasks(job->threads, entries.level_tasks + job->depth.count, run_task, &entries);
  SPG_TRY(entries.level_status);
  SPG_TRY(spg_report_host_tasks(status));
  const spg_subgraph_notes *first = job->depth.notes;
  job->has_given_up |= !first->parent && !spg_is_heritable(job->graph, &first->coarse);
  return job->has_given_up ? SPARGEL_OK : project_and_refine(job);
}

/* The host can coarsen only the whole graph, so a component that proves rough sends it back. */
static spargel_status try_levels_if_smooth(spg_device_dissector *job) {
  spg_depth *depth = &job->depth;
  SPG_TRY(spg_try_device_levels(job));
  if (job->has_given_up)
    return SPARGEL_OK;
  SPG_TRY(spg_download_records(job));
  bool is_rough = false;
  for (int32_t s = 0; s < depth->count; s++) {
    spg_separator_costs found = spg_costs_of_subgraph(depth, s);
    if (depth->notes[s].plan.method == SPG_BY_LEVELS_IF_SMOOTH)
      depth->notes[s].plan.method = spg_settle_method(&found);
    is_rough |= is_coarsened(&depth->notes[s]);
  }
  job->has_given_up = is_rough && depth->notes[0].parent;
  return is_rough && !job->has_given_up ? try_both(job) : SPARGEL_OK;
}

spargel_status spg_find_device_separators(spg_device_dissector *job) {
  spg_depth *depth = &job->depth;
  bool has_coarse_graphs = false, is_unsettled = false;
  for (int32_t s = 0; s < depth->count; s++) {
    spg_subgraph_record *record = &depth->records[s];
    record->costs[SPG_BY_LEVELS] = record->costs[SPG_BY_COARSENING] = SPG_NO_COST;
    record->patience = depth->notes[s].plan.patience;
    if (depth->notes[s].plan.method != SPG_BY_COARSENING)
      spg_ask_for_search(record);
    has_coarse_graphs |= is_coarsened(&depth->notes[s]);
    is_unsettled |= depth->notes[s].plan.method == SPG_BY_LEVELS_IF_SMOOTH;
  }
  job->arrays.sizes.subgraphs = depth->count;
  job->arrays.sizes.coarse_vertices = 0;
  if (is_unsettled)
    return try_levels_if_smooth(job);
  return has_coarse_graphs ? try_both(job) : spg_try_device_levels(job);
}
