/* Column subset selection: which columns to take out of a basis, to leave it well conditioned. */
#ifndef SPG_QR_SUBSET_H
#define SPG_QR_SUBSET_H

#include "direct/qr/sketch.h"

/* The root mean square of the sketch's longest row. */
double spg_longest_sketch_row(const spg_sketch *sketch);

typedef struct {
  int32_t count, *columns; /* the most harmful first; room for every column */
  bool incomplete;         /* the sketch was too narrow to show them all */
} spg_subset;

/* Chooses columns of B until no row of the sketch would be longer than `limit` without them. It
 * spoils the sketch. */
spargel_status spg_choose_subset(const spg_pattern *B, const spg_sketch *sketch, double limit,
                                 spg_subset *subset);

/* Chooses up to as many rows as the sketch is wide, which are far from dependent. It spoils the
 * sketch. */
spargel_status spg_choose_pivots(const spg_sketch *sketch, spg_subset *subset);

#endif
