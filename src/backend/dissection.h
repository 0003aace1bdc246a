/* The steps of nested dissection on a GPU. Each works on all the subgraphs of one depth, in the one
 * whole graph. These kernels are optional, since host threads find the same order. CUDA and Vulkan
 * compile one source for them, which is the files dissection_*.inc. */
#ifndef SPG_BACKEND_DISSECTION_H
#define SPG_BACKEND_DISSECTION_H

#include "core/context.h"

#include "backend/dissection_layout.h"

typedef struct spg_subgraph_record spg_subgraph_record;

enum { SPG_RECORD_WORDS = sizeof(spg_subgraph_record) / sizeof(int32_t) };

typedef struct {
  int32_t vertices;
  int32_t subgraphs; /* or leaves */
  int32_t depth;
  int32_t lane_bits;       /* 2^lane_bits threads are about enough for a vertex's edges */
  int32_t level, levels;   /* a search expands this many levels from that one on */
  int32_t pieces;          /* the workgroups that share a subgraph's wide level */
  int32_t stripes;         /* each half is counted in this many places, so few threads share one */
  int32_t coarse_vertices; /* of all the subgraphs */
} spg_dissection_sizes;

/* All the arrays are of i32. */
typedef struct {
  spg_dissection_sizes sizes;
  spg_array offsets, neighbours, weights;
  spg_array records;
  /* Each vertex's subgraph; or if it has none, ~first of its leaf's or its separator's run. */
  spg_array labels;
  spg_array distances; /* SPG_DISTANCES for each vertex */
  spg_array states;    /* for each method and vertex; see dissection_refine.inc */
  spg_array gains;     /* for each vertex */
  spg_array lists;     /* two, in each of which a subgraph has its run */
  spg_array owners;    /* for each vertex, while there are coarse graphs */
  /* What the present step counts for the host or looks up, as its own comment says. */
  spg_array table;
  spg_array order;
} spg_dissection;

typedef spargel_status spg_dissection_step_fn(spargel_context *context, const spg_dissection *job,
                                              int step);

typedef struct spg_dissection_ops {
  spg_dissection_step_fn *run_step;
  /* One host thread dissects a graph with this many edge ends in the least time that the device
   * takes for any. */
  int64_t least_edges;
  /* And one with this many in the time that the device takes for each level of the first search. */
  int64_t level_edges;
  /* A level with more edge ends than this repays a launch of its own. */
  int64_t wide_edges;
} spg_dissection_ops;

#endif
