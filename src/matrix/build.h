/* Makes a new matrix in the form that spargel_convert_options asks for. An operation begins a
 * build, gives it entries or rows, and then finishes it, even after a failure. */
#ifndef SPG_BUILD_H
#define SPG_BUILD_H

#include "matrix/layout.h"
#include "matrix/rows.h"

/* Start one as `spg_build job = {.scratch.context = context}`. */
typedef struct {
  spg_arena scratch;
  spargel_convert_options options;
  spg_index_choice index_choice;
  spg_array values;         /* the source's values */
  spg_value_map source_map; /* maps `values` to the array that the entries' positions index */
  spargel_matrix *result;
  spg_value_map map; /* from `values` to the result's */
  bool keeps_map;    /* a plan will need the map */
  spargel_plan *plan;
} spg_build;

/* Checks the options and makes an empty result. `like` supplies the values, and the default types
 * and block size. `allowed` is the sum of the spargel_result_flag values that the call accepts;
 * leaving out SPARGEL_DROP_ZEROS means that a plan will be made. */
spargel_status spg_begin_build(spg_build *job, const spargel_convert_options *options,
                               const spargel_matrix *like, uint64_t allowed);

/* Returns the `like` for an operation on two matrices: a matrix without arrays, whose types hold
 * those of both. */
spargel_matrix spg_like_both(const spargel_matrix *A, const spargel_matrix *B);

/* Begins the build of a matrix that has no source. Its default types are `value_type` and i32. */
spargel_status spg_begin_new(spg_build *job, const spargel_convert_options *options,
                             spargel_type value_type);

/* Makes `view` a view without arrays for a result of this size, in an index type that holds it. If
 * the result's own index type cannot, it fails before any memory is spent. */
spargel_status spg_view_of_result(const spg_build *job, int64_t rows, int64_t cols, int64_t entries,
                                  spargel_matrix *view);

/* Fills in the result from entries in any order, which it may transpose in place. Waits, unless the
 * options have SPARGEL_NO_FINAL_WAIT. */
spargel_status spg_build_entries(spg_build *job, spg_entries *entries);

/* Fills in the result from a view of sorted CSR or COO in base 0, or from its transpose.
 * `positions` is as in spg_entries. If the result has the view's layout, it takes over those of the
 * view's arrays that are in the scratch arena. Waits as spg_build_entries does. */
spargel_status spg_build_rows(spg_build *job, const spargel_matrix *csr, bool transposed,
                              spg_array positions);

/* Returns whether the entries are too many to sort at once, and the result's format allows assembly
 * in bands of rows. */
bool spg_needs_bands(const spg_build *build, const spg_entries *entries);

/* Does what spg_build_entries does, one band of rows at a time. It leaves no map, so no plan can
 * follow. */
spargel_status spg_build_in_bands(spg_build *build, const spg_entries *entries);

/* Moves the map of a filled build into job->plan, for spargel_refill. */
spargel_status spg_plan_refill(spg_build *job, const spargel_matrix *source);

/* Frees the scratch arena. If `status`, that of the build so far, is a success, it stores the
 * result and the plan; otherwise it destroys them. `plan` may be NULL. Returns the final status. */
spargel_status spg_finish_build(spg_build *job, spargel_status status, spargel_matrix **result,
                                spargel_plan **plan);

#endif
