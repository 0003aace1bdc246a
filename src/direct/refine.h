/* Iterative refinement for any factorization. Residuals and solutions are in the outer precision,
 * and the factors give the corrections. */
#ifndef SPG_DIRECT_REFINE_H
#define SPG_DIRECT_REFINE_H

#include "direct/scaled_copy.h"
#include "operator/precisions.h"

enum { SPG_MOST_COLUMNS = 32 }; /* that are refined together */

/* How the corrections of a round are to be judged. */
typedef struct {
  double slowest; /* refinement ends at a step that is longer than this share of the last */
  bool tests_normal_residual; /* or once the residual is at right angles to the matrix's columns */
  /* A step also counts as shorter if B times it is. Steps through R^H R shrink steadily only so. */
  bool tests_image;
} spg_round_rules;

/* How factors turn residuals into corrections. Vectors are in the scaled copy's order. A
 * factorization puts this first in a struct that holds its own state. */
typedef struct spg_corrector spg_corrector;
struct spg_corrector {
  /* Starts a round for `count` vectors, which is never more than in the first. */
  spg_round_rules (*begin)(spg_corrector *self, int64_t count, bool first);
  /* Takes the residual of vector j. It may spoil `like_x`. */
  spargel_status (*load)(spg_corrector *self, int64_t j, spg_array r, spg_array like_x);
  spargel_status (*substitute)(spg_corrector *self);
  /* Gives the correction of vector j. It may spoil `like_b`. */
  spargel_status (*fetch)(spg_corrector *self, int64_t j, spg_array step, spg_array like_b);
  /* Once the steps have stalled, changes to another way of making them if there is one. */
  bool (*change_method)(spg_corrector *self);
};

typedef struct {
  const spg_scaled_copy *copy;
  const spg_precisions *precisions;
  bool adjoint;
  double accuracy; /* the relative size of a step, or the backward error, that is enough */
  int64_t max_refinements;
  bool badly_scaled; /* leave out the elements of a residual that are rounding errors of b's */
  bool measures_uncertainty;
} spg_refinement_options;

typedef struct {
  int64_t refinements;
  double uncertainty; /* the length of the last correction, which is about that of x's error */
} spg_refinement;

/* Solves for `count` vectors in B's order, at most SPG_MOST_COLUMNS, which lie end to end. Each
 * gets an element of `refinements`. */
spargel_status spg_refine_solutions(const spg_refinement_options *options, spg_corrector *corrector,
                                    int64_t count, spg_array b, spg_array x,
                                    spg_refinement *refinements);

/* Vector j of those that lie end to end. */
static inline spg_array spg_nth_vector(spg_array all, int64_t length, int64_t j) {
  return spg_array_slice(all, j * length, length);
}

/* Gives the norm of a vector in the outer precision, whatever its range. Spoils the vector. */
spargel_status spg_take_norm(const spg_precisions *precisions, spg_array vector, double *norm);

#endif
