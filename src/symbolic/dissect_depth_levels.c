/* Separators from levels, for all the subgraphs of a depth on a GPU. */
#include "backend/backend.h"
#include "symbolic/dissect_depth.h"

void spg_ask_for_search(spg_subgraph_record *record) {
  record->task = SPG_TASK_SEARCH;
  record->rim_key = record->reached = record->depth = 0;
  record->widths[0] = 1;
  record->start = INT32_MAX;
}

enum { RUN = 32 }; /* of wide levels, between two waits */

/* Returns the most vertices that any search has in the next level. */
static int32_t greatest_width(const spg_device_dissector *job) {
  int32_t greatest = 0, turn = job->arrays.sizes.level % 3;
  for (int32_t s = 0; s < job->depth.count; s++)
    if (job->depth.records[s].task == SPG_TASK_SEARCH)
      greatest = (int32_t)spg_max(greatest, job->depth.records[s].widths[turn]);
  return greatest;
}

static bool is_wide(const spg_device_dissector *job, int64_t vertices) {
  return vertices * spg_edge_ends(job->graph) / job->graph->vertices >
         job->arena.context->backend->dissection->wide_edges;
}

/* Many subgraphs fill the device with a workgroup each. */
static bool may_have_wide_levels(const spg_device_dissector *job) {
  int32_t largest = 0;
  for (int32_t s = 0; s < job->depth.count; s++)
    if (job->depth.records[s].task == SPG_TASK_SEARCH)
      largest = (int32_t)spg_max(largest, job->depth.records[s].vertices);
  return is_wide(job, largest / RUN) &&
         job->depth.count <= spg_planned_processors(job->arena.context);
}

static spargel_status search_levels(spg_device_dissector *job, int step, int64_t levels) {
  job->arrays.sizes.levels = (int32_t)levels;
  SPG_TRY(spg_run_dissection_step(job, step));
  job->arrays.sizes.level += (int32_t)levels;
  return SPARGEL_OK;
}

/* Where levels may be wide, the host looks at them often enough to see them grow. No launch may be
 * long in any case, or the system would reset the device. */
static spargel_status search_further(spg_device_dissector *job, bool may_be_wide) {
  enum { LONGEST_RUN = 4096 };
  int32_t level = job->arrays.sizes.level;
  int64_t run = may_be_wide ? spg_min(RUN + level / 2, LONGEST_RUN) : LONGEST_RUN;
  if (!may_be_wide || (level > 0 && !is_wide(job, greatest_width(job))))
    return search_levels(job, SPG_SEARCH, spg_min(run, job->most_levels));
  if (level == 0)
    SPG_TRY(search_levels(job, SPG_SEARCH, 1));
  for (int k = 0; k < RUN; k++)
    SPG_TRY(search_levels(job, SPG_SEARCH_WIDE_LEVEL, 1));
  return SPARGEL_OK;
}

static spargel_status run_searches(spg_device_dissector *job) {
  enum { GROUPS_A_PROCESSOR = 2 };
  spargel_context *context = job->arena.context;
  spg_dissection_sizes *sizes = &job->arrays.sizes;
  bool may_be_wide = may_have_wide_levels(job);
  sizes->level = 0;
  sizes->pieces = (int32_t)spg_divide_up(GROUPS_A_PROCESSOR * spg_planned_processors(context),
                                         sizes->subgraphs);
  SPG_TRY(spg_upload_records(job));
  SPG_TRY(spg_run_dissection_step(job, SPG_RATE_RIM));
  SPG_TRY(spg_run_dissection_step(job, SPG_FIND_START));
  while (greatest_width(job) > 0) {
    if ((job->has_given_up = sizes->level >= job->most_levels))
      break;
    SPG_TRY(search_further(job, may_be_wide));
    SPG_TRY(spg_download_records(job));
    SPG_TRY(spg_checkpoint(context, "ordering", -1));
  }
  return SPARGEL_OK;
}

/* A subgraph that is not connected needs no separator, which nothing can beat. */
static void end_search(spg_subgraph_record *record, spg_subgraph_notes *notes) {
  notes->is_connected = record->reached == record->vertices;
  if (!notes->is_connected) {
    record->task = SPG_TASK_SHARE;
    record->heavy = -1;
    record->costs[SPG_BY_LEVELS] = 0;
    return;
  }
  record->task = SPG_TASK_LEVEL;
  record->newest = (record->newest + 1) % SPG_DISTANCES;
  record->known = (int32_t)spg_min(record->known + 1, SPG_DISTANCES);
  if (record->known < 2)
    spg_ask_for_search(record);
}

static spargel_status cut_at_levels(spg_device_dissector *job) {
  int64_t bins = 0;
  for (int32_t s = 0; s < job->depth.count; s++) {
    spg_subgraph_record *record = &job->depth.records[s];
    record->first_bin = (int32_t)bins;
    bins += record->task == SPG_TASK_LEVEL ? (record->known + 1) * (2 * record->depth + 1) : 0;
  }
  SPG_TRY(spg_upload_records(job));
  if (spg_has_task(&job->depth, SPG_TASK_SHARE)) {
    SPG_TRY(spg_run_dissection_step(job, SPG_JOIN_COMPONENTS));
    SPG_TRY(spg_run_dissection_step(job, SPG_WEIGH_COMPONENTS));
  }
  SPG_TRY(spg_resize_table(job, bins));
  SPG_TRY(spg_zero(job->arena.context, job->arrays.table));
  SPG_TRY(spg_run_dissection_step(job, SPG_WEIGH_LEVELS));
  SPG_TRY(spg_run_dissection_step(job, SPG_CHOOSE_LEVEL));
  SPG_TRY(spg_run_dissection_step(job, SPG_ASSIGN_SIDES));
  return spg_run_dissection_step(job, SPG_REFINE);
}

/* The separators of a graph with few levels are too large for a workgroup to refine. */
static bool is_too_shallow(const spg_device_dissector *job, const spg_subgraph_record *record) {
  return record->reached > job->graph->vertices / 2 && record->depth < job->least_levels;
}

spargel_status spg_try_device_levels(spg_device_dissector *job) {
  spg_depth *depth = &job->depth;
  while (spg_has_task(depth, SPG_TASK_SEARCH)) {
    SPG_TRY(run_searches(job));
    job->has_given_up |= is_too_shallow(job, depth->records);
    if (job->has_given_up)
      return SPARGEL_OK;
    for (int32_t s = 0; s < depth->count; s++)
      if (depth->records[s].task == SPG_TASK_SEARCH)
        end_search(&depth->records[s], &depth->notes[s]);
  }
  return cut_at_levels(job);
}
