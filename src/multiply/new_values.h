/* Builds a matrix from a pattern that exists and from new values for it. The pattern is a matrix or
 * a view. It is sorted CSR, CSC, COO or BSR in base 0, unless the options have SPARGEL_AS_STORED.
 * The result shares its arrays if it can. These functions wait as spg_build_entries does. */
#ifndef SPG_NEW_VALUES_H
#define SPG_NEW_VALUES_H

#include "backend/maps.h"
#include "matrix/build.h"

/* The values are `values`, which are in the scratch arena and have the result's type. */
spargel_status spg_build_with_values(spg_build *job, const spargel_matrix *pattern,
                                     spg_array values);

/* The values are those of `map`. */
spargel_status spg_build_mapped(spg_build *job, const spargel_matrix *pattern,
                                const spg_value_function *map);

#endif
