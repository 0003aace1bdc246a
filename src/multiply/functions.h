/* What each spargel_function takes and gives. */
#ifndef SPG_FUNCTIONS_H
#define SPG_FUNCTIONS_H

#include "matrix/build.h"

/* Returns whether the function's values are 0 and 1. */
bool spg_is_predicate(spargel_function function);

/* Checks that `function` is one, and that it takes `count` operands. With `is_elementwise`, its
 * operand is to differ from element to element. */
spargel_status spg_check_function(spargel_function function, int64_t count, bool is_elementwise);

/* Begins the build of a function's result. `like` is as for spg_begin_build, with a value type that
 * holds all the operands. `allowed` has the flags that the call takes besides SPARGEL_DROP_ZEROS.
 * `is_complex` receives whether the arithmetic is. */
spargel_status spg_begin_function(spg_build *job, const spargel_convert_options *options,
                                  spargel_function function, spargel_matrix *like, uint64_t allowed,
                                  bool *is_complex);

#endif
