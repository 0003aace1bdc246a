/* What all assignments share: writing a list of entries into a matrix. */
#ifndef SPG_UPDATE_H
#define SPG_UPDATE_H

#include "index/axis.h"
#include "matrix/build.h"

typedef struct {
  spg_build build;
  spargel_matrix *A;
  spg_axis axes[2];

  /* The new entries, in any order, and the values that their positions lead to. */
  spg_entries entries;
  spg_array values;
  bool adds;   /* all are added; otherwise the last for each place is set */
  bool clears; /* A's other entries where the axes, which ascend, cross become zeros */
} spg_update;

/* Sets the build's result, or leaves it NULL after a change in place. */
spargel_status spg_apply_update(spg_update *job);

#endif
