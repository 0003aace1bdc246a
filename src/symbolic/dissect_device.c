/* The graph goes to the device once, and each vertex is labelled with its subgraph. A depth finds
 * the separators of all its subgraphs, counts their halves, and relabels. In the end one sort of
 * the labels brings each leaf and separator into its run of the order. */
#include "symbolic/dissect_device.h"

#include "backend/primitives.h"
#include "symbolic/dissect_depth.h"
#include "symbolic/dissect_leaf.h"
#include "symbolic/tasks.h"

typedef struct {
  int32_t first, vertices;
} leaf;

typedef struct {
  spg_device_dissector job;
  spg_depth previous; /* whose coarse graphs the present depth's come from */
  spg_pool pool;
  leaf *leaves;
  int32_t leaf_count;
  int32_t *order;
} dissection;

/* The weights of the levels may take the longest array. */
static bool fits_device(const spargel_context *context, const spg_weighted_graph *graph) {
  enum { SPARE = 1024 }; /* so that no kernel's stride passes the largest integer */
  int64_t longest =
      spg_max(spg_edge_ends(graph), INT64_C(2) * (SPG_DISTANCES + 1) * graph->vertices);
  return context->backend->dissection && graph->vertices > SPG_LARGEST_LEAF &&
         longest <= spg_min(context->info.largest_array_bytes / 4, INT32_MAX - SPARE);
}

/* Returns how many levels a search may have before the host's threads would be the quicker, or 0 if
 * they would be in any case. The order is the same, so this may depend on their number. */
static int64_t levels_worth_a_device(const spg_dissection_ops *ops, const spg_weighted_graph *graph,
                                     int threads) {
  enum {
    MOST_SPEEDUP = 10, /* of the threads, since their first depths are nearly serial */
    MOST_DEGREE = 2048 /* since only a few of a GPU's threads share a vertex */
  };
  int64_t edges_a_thread = spg_edge_ends(graph) / spg_min(threads, MOST_SPEEDUP);
  if (edges_a_thread < ops->least_edges)
    return 0;
  for (int32_t v = 0; v < graph->vertices; v++)
    if (spg_degree(graph, v) > MOST_DEGREE)
      return 0;
  return edges_a_thread / ops->level_edges;
}

static spargel_status load_graph(spg_device_dissector *job) {
  enum { MOST_LANE_BITS = 5 };
  const spg_weighted_graph *graph = job->graph;
  spg_dissection *arrays = &job->arrays;
  int64_t count = graph->vertices, degree = spg_divide_up(spg_edge_ends(graph), count);
  arrays->sizes.vertices = graph->vertices;
  arrays->sizes.lane_bits = (int32_t)spg_min(spg_bits_for(degree), MOST_LANE_BITS);
  const struct {
    spg_array *array;
    int64_t count;
    const int32_t *contents;
  } needed[] = {{&arrays->offsets, count + 1, graph->offsets},
                {&arrays->neighbours, spg_edge_ends(graph), graph->neighbours},
                {&arrays->weights, count, graph->weights},
                {&arrays->labels, count},
                {&arrays->distances, SPG_DISTANCES * count},
                {&arrays->states, 2 * count},
                {&arrays->gains, count},
                {&arrays->lists, 2 * count},
                {&arrays->records, (count / SPG_LARGEST_LEAF + 1) * SPG_RECORD_WORDS}};
  for (size_t k = 0; k < sizeof needed / sizeof *needed; k++) {
    SPG_TRY(spg_arena_alloc(&job->arena, SPARGEL_I32, needed[k].count, needed[k].array));
    if (needed[k].contents)
      SPG_TRY(spg_upload(job->arena.context, *needed[k].array, needed[k].contents));
  }
  size_t to_aligned = -arrays->records.offset % sizeof(spg_subgraph_record);
  arrays->records = spg_array_from(arrays->records, (int64_t)(to_aligned / sizeof(int32_t)));
  return spg_zero(job->arena.context, arrays->labels);
}

static spargel_status allocate_depth(spg_depth *depth, int32_t most_subgraphs) {
  SPG_NEW(&depth->pool, depth->records, most_subgraphs);
  SPG_NEW(&depth->pool, depth->notes, most_subgraphs);
  return SPARGEL_OK;
}

static void free_depth(spg_depth *depth) {
  for (int32_t s = 0; s < depth->count; s++)
    spg_pool_free(&depth->notes[s].pool);
  spg_pool_free(&depth->pool);
  *depth = (spg_depth){0};
}

/* ---- From one depth to the next ---- */

static int32_t sum_of(const int32_t *stripes, int32_t count) {
  int32_t sum = 0;
  for (int32_t k = 0; k < count; k++)
    sum += stripes[k];
  return sum;
}

/* Makes a leaf or a subgraph of the half, whose run begins at `first`, and returns its label. */
static int32_t add_half(dissection *all, int32_t parent, int side, int32_t first, int32_t vertices,
                        int32_t weight) {
  if (vertices <= SPG_LARGEST_LEAF) {
    if (vertices > 1)
      all->leaves[all->leaf_count++] = (leaf){first, vertices};
    return ~first;
  }
  spg_depth *depth = &all->job.depth;
  const spg_subgraph_record *record = &all->previous.records[parent];
  const spg_subgraph_notes *notes = &all->previous.notes[parent];
  spg_separator_costs found = spg_costs_of_subgraph(&all->previous, parent);
  /* Its own search will take the place of the oldest distances. */
  depth->records[depth->count] =
      (spg_subgraph_record){.first = first,
                            .vertices = vertices,
                            .weight = weight,
                            .newest = record->newest,
                            .known = (int32_t)spg_min(record->known, SPG_DISTANCES - 1)};
  depth->notes[depth->count] = (spg_subgraph_notes){
      spg_plan_half(&notes->plan, &found, side, vertices), vertices, .parent = &notes->coarse,
      .entries = depth->coarse_table + side * depth->owner_count / 2 + notes->first_coarse};
  return depth->count++;
}

/* Begins the next depth, with what SPG_COUNT_HALVES leaves in the table. */
static spargel_status count_halves(dissection *all) {
  enum { ALL_STRIPES = 4096, MOST_STRIPES = 32 };
  spg_device_dissector *job = &all->job;
  spg_dissection_sizes *sizes = &job->arrays.sizes;
  for (sizes->stripes = MOST_STRIPES;
       sizes->stripes > 1 && sizes->subgraphs > ALL_STRIPES / sizes->stripes;)
    sizes->stripes /= 2;
  int64_t length = 2 * sizes->coarse_vertices + INT64_C(4) * sizes->subgraphs * sizes->stripes;
  SPG_TRY(spg_resize_table(job, length));
  SPG_TRY(spg_zero(job->arena.context, job->arrays.table));
  SPG_TRY(spg_run_dissection_step(job, SPG_COUNT_HALVES));
  SPG_TRY(spg_download_records(job));
  free_depth(&all->previous);
  all->previous = job->depth;
  job->depth = (spg_depth){.owner_count = 2 * sizes->coarse_vertices};
  SPG_TRY(allocate_depth(&job->depth, 2 * all->previous.count));
  SPG_NEW(&job->depth.pool, job->depth.coarse_table, length);
  return spg_download(job->arena.context, job->arrays.table, job->depth.coarse_table);
}

static spargel_status split_subgraphs(dissection *all) {
  spg_device_dissector *job = &all->job;
  SPG_TRY(count_halves(all));
  int32_t *labels, stripes = job->arrays.sizes.stripes, listed = 0;
  const int32_t *counts = job->depth.coarse_table + job->depth.owner_count;
  SPG_NEW(&job->depth.pool, labels, INT64_C(3) * all->previous.count);
  for (int32_t parent = 0; parent < all->previous.count; parent++) {
    int32_t first = all->previous.records[parent].first;
    for (int side = 0; side < 2; side++, counts += INT64_C(2) * stripes) {
      int32_t vertices = sum_of(counts, stripes);
      labels[listed++] =
          add_half(all, parent, side, first, vertices, sum_of(counts + stripes, stripes));
      first += vertices;
    }
    labels[listed++] = ~first;
  }
  SPG_TRY(spg_upload_table(job, labels, listed));
  job->arrays.sizes.depth++;
  return spg_run_dissection_step(job, SPG_RELABEL);
}

/* ---- The leaves ---- */

static spargel_status order_leaves_on_host(void *data, int part) {
  const dissection *all = data;
  for (int32_t k = part; k < all->leaf_count; k += all->job.threads)
    SPG_TRY(
        spg_order_leaf(all->job.graph, all->order + all->leaves[k].first, all->leaves[k].vertices));
  return SPARGEL_OK;
}

static spargel_status order_leaves(dissection *all) {
  spg_device_dissector *job = &all->job;
  spg_dissection *arrays = &job->arrays;
  spargel_context *context = job->arena.context;
  int32_t count = job->graph->vertices;
  spg_array keys;
  spg_arena_drop(&job->arena, arrays->distances);
  arrays->distances = (spg_array){0};
  SPG_TRY(spg_argsort(&job->arena, ex_sub(ex_const(-1), ex_at(arrays->labels)), spg_bits_for(count),
                      count, &keys, &arrays->order));
  arrays->sizes.subgraphs = all->leaf_count;
  SPG_TRY(spg_upload_table(job, &all->leaves->first, INT64_C(2) * all->leaf_count));
  if (all->leaf_count > 0)
    SPG_TRY(spg_run_dissection_step(job, SPG_ORDER_LEAVES));
  SPG_TRY(spg_download(context, arrays->table, all->leaves));
  SPG_TRY(spg_download(context, arrays->order, all->order));
  int32_t left = 0;
  for (int32_t k = 0; k < all->leaf_count; k++)
    if (all->leaves[k].vertices > 0)
      all->leaves[left++] = all->leaves[k];
  all->leaf_count = left;
  return spg_report_host_tasks(
      spg_run_tasks(job->threads, (int)spg_min(job->threads, left), order_leaves_on_host, all));
}

static spargel_status dissect(dissection *all) {
  spg_device_dissector *job = &all->job;
  const spg_weighted_graph *graph = job->graph;
  SPG_TRY(load_graph(job));
  SPG_NEW(&all->pool, all->leaves, graph->vertices / 2);
  SPG_TRY(allocate_depth(&job->depth, 1));
  job->depth.count = 1;
  *job->depth.records =
      (spg_subgraph_record){.vertices = graph->vertices, .weight = graph->total_weight};
  *job->depth.notes = (spg_subgraph_notes){spg_plan_whole(graph), graph->vertices};
  while (job->depth.count > 0) {
    SPG_TRY(spg_checkpoint(job->arena.context, "ordering", -1));
    SPG_TRY(spg_find_device_separators(job));
    if (job->has_given_up)
      return SPARGEL_OK;
    SPG_TRY(split_subgraphs(all));
  }
  return order_leaves(all);
}

spargel_status spg_dissect_on_device(spargel_context *context, const spg_weighted_graph *graph,
                                     int threads, bool preferred, int32_t *order, bool *is_done) {
  enum { LEAST_LEVELS = 12 };
  enum { MOST_LEVELS = 1 << 22 }; /* so that a distance and a degree fit one key */
  *is_done = false;
  if (!fits_device(context, graph))
    return SPARGEL_OK;
  int64_t worth =
      preferred ? MOST_LEVELS : levels_worth_a_device(context->backend->dissection, graph, threads);
  if (worth == 0)
    return SPARGEL_OK;
  dissection all = {{.arena = {.context = context},
                     .graph = graph,
                     .threads = threads,
                     .least_levels = preferred ? 0 : LEAST_LEVELS,
                     .most_levels = (int32_t)spg_min(worth, MOST_LEVELS)},
                    .order = order};
  spargel_status status = dissect(&all);
  *is_done = status == SPARGEL_OK && !all.job.has_given_up;
  spg_arena_free(&all.job.arena);
  free_depth(&all.job.depth);
  free_depth(&all.previous);
  spg_pool_free(&all.pool);
  return status;
}
