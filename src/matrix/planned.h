/* A matrix as plans hold it, and check those of their runs against it. */
#ifndef SPG_PLANNED_H
#define SPG_PLANNED_H

#include "core/plan.h"
#include "matrix/matrix.h"

/* What a plan can check about a matrix without reading its pattern. */
typedef struct {
  spargel_format format;
  spargel_type value_type;
  int64_t rows, cols, entries, block;
  bool column_major_blocks;
} spg_outline;

spg_outline spg_outline_of(const spargel_matrix *matrix);

/* These check an argument called `name`. The second takes a matrix that is known to be valid. */
spargel_status spg_check_planned_type(const char *name, spargel_type given, spargel_type planned);
spargel_status spg_compare_outline(const char *name, const spargel_matrix *matrix,
                                   spg_outline planned);
spargel_status spg_check_outline(const spargel_context *context, const char *name,
                                 const spargel_matrix *matrix, spg_outline planned);

/* Gives up a plan's reference. The plan is `lasting` unless it served one call. */
void spg_release_planned(const spargel_plan *plan, bool lasting, spargel_matrix *matrix);

#endif
