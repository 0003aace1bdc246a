/* Algebraic multigrid as a preconditioner. hierarchy.h is its set-up, and cycle.h its application.
 */
#ifndef SPG_PRECOND_AMG_AMG_H
#define SPG_PRECOND_AMG_AMG_H

#include "precond/precond.h"

extern const spg_precond spg_amg;

/* Describes a level of an operator that spg_amg made, and whose latest update succeeded. Fails if
 * it has no such level. */
spargel_status spg_describe_multigrid(const spg_operator *op, int64_t level,
                                      spargel_multigrid_info *info);

#endif
