/* Matrices that B = L D U can take in a fixed order, and a dense reference for their factors. */
#ifndef TESTS_FRONT_CASES_H
#define TESTS_FRONT_CASES_H

#include "direct/ldu/layout.h"

#include "harness.h"

/* The first two have fronts of the sizes asked for. The others are analysed by the library. */
typedef enum {
  ONE_FRONT,   /* of sizes[0] rows */
  NESTED,      /* three leaves, their parent and the root, with sizes[0], [1] and [2] pivots */
  GRID,        /* sizes[0] by sizes[1] by sizes[2] */
  BAND,        /* sizes[0] rows in their own order, each joined to the next sizes[1] */
  STAR,        /* sizes[0] rows, each joined to the last sizes[1] */
  FOREST,      /* sizes[0] separate dense blocks, of up to sizes[1] rows */
  RANDOM_GRAPH /* sizes[0] rows, each joined to up to sizes[1] earlier ones */
} front_shape;

typedef struct {
  front_shape shape;
  int sizes[3];
  bool definite;  /* otherwise the diagonal has any sign, or phase */
  bool has_pairs; /* if it is symmetric */
  bool has_small; /* some pivots are below LEAST_PIVOT */
  double poison;  /* unless 0, this is an entry of the batch's second matrix */
  bool poisons_last_pivot;
  bool has_widest_tiles; /* as if the largest front were huge */
  int batch, vectors;    /* 1 by default */
  spargel_type type;
  spg_ldu_symmetry symmetry;
} front_case;

#define LEAST_PIVOT 0.25

typedef struct {
  spg_pool pool;
  spg_pattern pattern;
  spg_supernodes supernodes;
  spg_ldu_layout layout;
  int64_t *places;
  model *B; /* for each matrix of the batch, with entries in the order of `places` */
} front_problem;

/* The caller frees the pool. */
void make_front_problem(spargel_context *owner, const front_case *c, front_problem *p);

enum { PAIR_KEPT, PAIR_SWAPPED, PAIR_ADDED, PAIR_ADDED_TIMES_I, PAIR_KINDS };

typedef struct {
  number *dense; /* row-major: L below the diagonal and U above it, but for the pairs */
  number *pivots, *perturbations;
  int64_t perturbed, negative, pairs[PAIR_KINDS];
  double growth;
} reference_factors;

reference_factors factorize_densely(const model *B, const bool *pairs, spg_ldu_symmetry symmetry);

#endif
