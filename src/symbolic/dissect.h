/* Nested dissection: a separator cuts the graph in two and goes last, and so on in each half. */
#ifndef SPG_SYMBOLIC_DISSECT_H
#define SPG_SYMBOLIC_DISSECT_H

#include "core/context.h"
#include "symbolic/pattern.h"

/* Lists the vertices of a graph (see graph.h). `weights` may be NULL; otherwise they are positive,
 * and their sum fits their type. The order is the same for any number of threads and on any back
 * end. The context's monitor can cancel the work. A GPU does it where that is the quicker, or with
 * `prefers_device` wherever it can. */
spargel_status spg_dissect(spargel_context *context, const spg_pattern *graph,
                           const int32_t *weights, bool prefers_device, int32_t *order);

#endif
