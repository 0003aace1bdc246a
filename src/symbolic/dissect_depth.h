/* One depth of a nested dissection on a GPU. The device holds all that is known of the vertices.
 * The host holds a record of each subgraph, which goes to and fro, and decides what is done with
 * it. */
#ifndef SPG_SYMBOLIC_DISSECT_DEPTH_H
#define SPG_SYMBOLIC_DISSECT_DEPTH_H

#include "backend/dissection.h"
#include "core/arena.h"
#include "symbolic/dissect_method.h"

/* What only the host knows of a subgraph. */
typedef struct {
  spg_separator_plan plan;
  int32_t vertices; /* for host threads to read while the records are downloaded */
  bool is_connected;

  /* The rest serves coarsening. The coarse vertices of a depth are numbered together. */
  spg_pool pool;
  spg_weighted_graph coarse;
  int32_t first_coarse;
  spg_bisection bisection;
  const spg_weighted_graph *parent; /* the parent's coarse graph; NULL for the whole graph */
  int32_t *entries;                 /* its part of spg_depth.coarse_table */
} spg_subgraph_notes;

typedef struct {
  spg_pool pool;
  int32_t count;
  spg_subgraph_record *records;
  spg_subgraph_notes *notes;
  /* For each of the device's owners, its weight; and then what SPG_TASK_PROJECT looks up. */
  int32_t *coarse_table;
  int32_t owner_count;
} spg_depth;

typedef struct {
  spg_arena arena;
  spg_dissection arrays;
  spg_array table_space;
  const spg_weighted_graph *graph;
  int32_t *first_owners; /* in the whole coarse graph, until they are uploaded */
  int threads;
  int32_t least_levels, most_levels; /* of a search; beyond these the host is the quicker */
  bool has_given_up;
  spg_depth depth;
} spg_device_dissector;

spargel_status spg_run_dissection_step(spg_device_dissector *job, int step);

/* Gives the device's table this length, and no particular contents. */
spargel_status spg_resize_table(spg_device_dissector *job, int64_t count);

/* Waits. */
spargel_status spg_upload_table(spg_device_dissector *job, const int32_t *entries, int64_t count);

/* These two wait. */
spargel_status spg_upload_records(spg_device_dissector *job);
spargel_status spg_download_records(spg_device_dissector *job);

spg_separator_costs spg_costs_of_subgraph(const spg_depth *depth, int32_t subgraph);

bool spg_has_task(const spg_depth *depth, int task);

void spg_ask_for_search(spg_subgraph_record *record);

/* Searches the subgraphs that ask for it, and queues the cuts and their refinement, unless it gives
 * up. */
spargel_status spg_try_device_levels(spg_device_dissector *job);

/* Queues all that gives the depth's subgraphs their sides, unless it gives up. */
spargel_status spg_find_device_separators(spg_device_dissector *job);

/* Replaces a failure of host tasks, whose message may be on another thread. */
static inline spargel_status spg_report_host_tasks(spargel_status status) {
  return status == SPARGEL_OK ? status
                              : SPG_FAIL(status, "out of host memory in nested dissection");
}

#endif
