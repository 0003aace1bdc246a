/* Nested dissection on a GPU. It gives the very order that the host's threads would. */
#ifndef SPG_SYMBOLIC_DISSECT_DEVICE_H
#define SPG_SYMBOLIC_DISSECT_DEVICE_H

#include "core/context.h"
#include "symbolic/coarsen.h"

/* Lists the vertices, unless the context's device cannot take the graph, or the host's threads
 * would be quicker and it is not `preferred`. `threads` is as in tasks.h, and this must run on the
 * thread of the caller's call. Waits. */
spargel_status spg_dissect_on_device(spargel_context *context, const spg_weighted_graph *graph,
                                     int threads, bool preferred, int32_t *order, bool *is_done);

#endif
