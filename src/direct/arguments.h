/* Checks of the arguments that every factorization takes. */
#ifndef SPG_DIRECT_ARGUMENTS_H
#define SPG_DIRECT_ARGUMENTS_H

#include "symbolic/pattern.h"

/* Checks that the host's 32-bit analysis can take A's `count` rows, columns or entries. */
spargel_status spg_check_count(const char *what, int64_t count);

/* Checks that the options' ordering and permutation agree. A permutation makes AUTO into GIVEN. */
spargel_status spg_read_ordering(const int64_t *permutation, spargel_ordering *ordering);

/* Checks the options' permutation of `count` columns, and copies it into `pool`. NULL stands for
 * their own order. */
spargel_status spg_read_permutation(spg_pool *pool, const int64_t *permutation, int32_t count,
                                    const int32_t **given);

#endif
