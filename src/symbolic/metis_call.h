/* A call of METIS that leaves the process alone. */
#ifndef SPG_SYMBOLIC_METIS_CALL_H
#define SPG_SYMBOLIC_METIS_CALL_H

#include <metis.h>

#include "core/context.h"

/* METIS_NodeND, with its default options. `weights` may be NULL. The context's monitor can cancel
 * it. */
spargel_status spg_call_metis(spargel_context *context, idx_t count, idx_t *starts,
                              idx_t *neighbours, idx_t *weights, idx_t *order, idx_t *places);

#endif
