/* Making a new matrix in the form that spargel_convert_options ask for. An operation begins a
 * build, gives it entries or rows, and finishes it whatever has happened. */
#ifndef SPG_BUILD_H
#define SPG_BUILD_H

#include "matrix/layout.h"
#include "matrix/rows.h"

/* Start one as `spg_build job = {.scratch.context = context}`. */
typedef struct {
  spg_arena scratch;
  spargel_convert_options options;
  spg_index_choice index_choice;
  spg_array values;         /* what the entries' positions lead to, */
  spg_value_map source_map; /* after this has been applied */
  spargel_matrix *result;
  spg_value_map map; /* from `values` to the result's */
  bool keeps_map;    /* for a plan */
  spargel_plan *plan;
} spg_build;

/* `like` gives the values, and the default types and block size. `allowed` is a sum of
 * spargel_result_flag; one without SPARGEL_DROP_ZEROS means that a plan will follow. */
spargel_status spg_begin_build(spg_build *job, const spargel_convert_options *options,
                               const spargel_matrix *like, uint64_t allowed);

/* What to begin with when the operands are these two. */
spargel_matrix spg_like_both(const spargel_matrix *A, const spargel_matrix *B);

/* These two wait. The second takes a view with base 0, and keeps the arrays that are in the scratch
 * if the result has that layout. `positions` is as in spg_entries. */
spargel_status spg_build_entries(spg_build *job, spg_entries *entries);
spargel_status spg_build_rows(spg_build *job, const spargel_matrix *csr, bool transposed,
                              spg_array positions);

/* For spg_build_entries, if the entries are too many to sort at once. This leaves no map. */
bool spg_needs_bands(const spg_build *build, const spg_entries *entries);
spargel_status spg_build_in_bands(spg_build *build, const spg_entries *entries);

/* Keeps the map as a plan for spargel_refill. */
spargel_status spg_plan_refill(spg_build *job, const spargel_matrix *source);

/* Frees the scratch, and stores the result and plan only on success. `plan` may be NULL. */
spargel_status spg_finish_build(spg_build *job, spargel_status status, spargel_matrix **result,
                                spargel_plan **plan);

#endif
