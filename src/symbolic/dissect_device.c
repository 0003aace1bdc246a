#include "symbolic/dissect_device.h"

#include "backend/primitives.h"

enum { RUN = 64 }; /* levels between two waits; even, since two lists take turns */

/* A smaller graph does not repay its upload and a few runs. */
static bool suits_device(const spargel_context *context, const spg_weighted_graph *graph) {
  const spg_breadth_first_ops *ops = context->backend->breadth_first;
  int64_t longest = spg_max(spg_edge_ends(graph), graph->vertices + INT64_C(1));
  return ops && spg_edge_ends(graph) >= ops->launch_edges * 6 * RUN &&
         longest * (int64_t)sizeof(int32_t) <= context->info.largest_array_bytes;
}

static spargel_status upload_graph(spg_device_search *search, const spg_weighted_graph *graph) {
  enum { MOST_LANE_BITS = 5 };
  spg_arena *arena = &search->arena;
  spg_breadth_first *arrays = &search->arrays;
  int64_t degree = spg_divide_up(spg_edge_ends(graph), graph->vertices);
  arrays->lane_bits = (int)spg_min(spg_bits_for(degree), MOST_LANE_BITS);
  SPG_TRY(spg_arena_alloc(arena, SPARGEL_I32, graph->vertices + INT64_C(1), &arrays->offsets));
  SPG_TRY(spg_arena_alloc(arena, SPARGEL_I32, spg_edge_ends(graph), &arrays->neighbours));
  SPG_TRY(spg_arena_alloc(arena, SPARGEL_I32, graph->vertices, &arrays->distances));
  SPG_TRY(spg_arena_alloc(arena, SPARGEL_I32, RUN + 1, &arrays->widths));
  for (int k = 0; k < 2; k++)
    SPG_TRY(spg_arena_alloc(arena, SPARGEL_I32, graph->vertices, &search->levels[k]));
  SPG_TRY(spg_upload(arena->context, arrays->offsets, graph->offsets));
  return spg_upload(arena->context, arrays->neighbours, graph->neighbours);
}

/* Goes on from the deepest level, which has `width` vertices, and updates that. */
static spargel_status run_levels(const spg_device_search *search, int32_t *width,
                                 spg_reach *reach) {
  spargel_context *context = search->arena.context;
  const spg_breadth_first *arrays = &search->arrays;
  int32_t widths[RUN + 1];
  SPG_TRY(spg_evaluate(context, ex_times(ex_not(ex_index()), *width), arrays->widths));
  for (int step = 0; step < RUN; step++)
    SPG_TRY(context->backend->breadth_first->expand_level(context, arrays, search->levels[step % 2],
                                                          search->levels[(step + 1) % 2], step,
                                                          reach->depth + step + 1));
  SPG_TRY(spg_download(context, arrays->widths, widths));
  for (int step = 1; step <= RUN; step++) {
    reach->reached += widths[step];
    reach->depth += widths[step] > 0;
  }
  *width = widths[RUN];
  return spg_checkpoint(context, "ordering", -1);
}

/* The launches may cost a quarter of the host's whole search before their levels must be wide
 * enough to keep ahead of it. So little is lost on a long, thin graph. */
static bool is_too_narrow(const spargel_context *context, const spg_weighted_graph *graph,
                          const spg_reach *reach) {
  double share = 0.25 + (double)reach->reached / graph->vertices;
  return (double)context->backend->breadth_first->launch_edges * reach->depth >
         share * spg_edge_ends(graph);
}

static spargel_status find_distances(spg_device_search *search, const spg_weighted_graph *graph,
                                     int32_t start, int32_t *distances, spg_reach *reach) {
  spargel_context *context = search->arena.context;
  if (!spg_array_present(search->arrays.offsets))
    SPG_TRY(upload_graph(search, graph));
  SPG_TRY(spg_evaluate(context, ex_plus(ex_equal(ex_index(), ex_const(start)), -1),
                       search->arrays.distances));
  SPG_TRY(spg_evaluate(context, ex_const(start), spg_array_slice(search->levels[0], 0, 1)));
  spg_reach found = {.reached = 1};
  for (int32_t width = 1; width > 0;) {
    search->has_given_up = is_too_narrow(context, graph, &found);
    if (search->has_given_up)
      return SPARGEL_OK;
    SPG_TRY(run_levels(search, &width, &found));
  }
  *reach = found;
  return spg_download(context, search->arrays.distances, distances);
}

spargel_status spg_search_on_device(spg_device_search *search, const spg_weighted_graph *graph,
                                    int32_t start, int32_t *distances, spg_reach *reach) {
  *reach = (spg_reach){0};
  if (search->has_given_up || !suits_device(search->arena.context, graph))
    return SPARGEL_OK;
  spargel_status status = find_distances(search, graph, start, distances, reach);
  search->has_failed = status != SPARGEL_OK;
  return status;
}
