/* What the host and the kernels of nested dissection exchange. This file is C, C++ and GLSL at
 * once. */
#ifndef SPG_BACKEND_DISSECTION_LAYOUT_H
#define SPG_BACKEND_DISSECTION_LAYOUT_H

/* The steps that have a thread for each vertex: */
#define SPG_RATE_RIM 0
#define SPG_FIND_START 1
#define SPG_JOIN_COMPONENTS 2
#define SPG_WEIGH_COMPONENTS 3
#define SPG_WEIGH_LEVELS 4
#define SPG_ASSIGN_SIDES 5
#define SPG_COUNT_HALVES 6
#define SPG_RELABEL 7
/* those that have a workgroup for each subgraph or leaf: */
#define SPG_SEARCH 8
#define SPG_CHOOSE_LEVEL 9
#define SPG_REFINE 10
#define SPG_ORDER_LEAVES 11
/* and one that has several for each subgraph. */
#define SPG_SEARCH_WIDE_LEVEL 12

/* A subgraph's task tells which steps apply to it. */
#define SPG_NO_TASK 0
#define SPG_TASK_SEARCH 1  /* RATE_RIM, FIND_START, SEARCH and SEARCH_WIDE_LEVEL */
#define SPG_TASK_SHARE 2   /* JOIN_COMPONENTS, WEIGH_COMPONENTS and ASSIGN_SIDES */
#define SPG_TASK_LEVEL 3   /* WEIGH_LEVELS, CHOOSE_LEVEL, ASSIGN_SIDES and REFINE */
#define SPG_TASK_PROJECT 4 /* ASSIGN_SIDES and REFINE, from the sides of the coarse graph */

/* The side of a vertex that is in no subgraph any more. */
#define SPG_ORDERED 3

/* Values that every real one beats. */
#define SPG_NO_COST 0x7fffffffffffffffL
#define SPG_NO_KEY 0x7fffffff
#define SPG_LOWEST_PRIORITY (-0x7fffffff)

struct spg_subgraph_record {
  int64_t level_cost, costs[2]; /* as in spg_separator_costs */
  int32_t task;
  int32_t first, vertices; /* its run of the order, and of each list */
  int32_t weight;

  int32_t newest, known; /* which array has its latest distances, and how many it has */
  int32_t rim_key, start;
  int32_t widths[3];      /* of three of the search's levels in turn */
  int32_t reached, depth; /* the vertices that it has expanded, and their largest distance */

  int32_t heavy;         /* the component with over half the weight, or -1 */
  int32_t first_bin;     /* of the weights of its levels */
  int32_t height, level; /* the best level, and of which kind of height it is */

  int32_t patience;
  int32_t side_weights[3], members; /* of the separator that is to be refined */
  int32_t best_rounds[2];           /* by method */

  int32_t padding[2]; /* to a power of two, to which a shader needs the records aligned */
};

#define SPG_LEVEL_THREADS 128 /* in a workgroup that chooses a level */

#endif
