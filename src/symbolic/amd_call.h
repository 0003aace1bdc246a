/* A call of AMD that can be cancelled. */
#ifndef SPG_SYMBOLIC_AMD_CALL_H
#define SPG_SYMBOLIC_AMD_CALL_H

#include "core/context.h"
#include "symbolic/pattern.h"

/* The graph is as in graph.h, and has at least one vertex. */
spargel_status spg_order_by_amd(spargel_context *context, const spg_pattern *graph, int32_t *order);

#endif
