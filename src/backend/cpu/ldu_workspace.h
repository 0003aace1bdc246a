/* The places of a factorization's update matrices and packed strips. */
#ifndef SPG_CPU_LDU_WORKSPACE_H
#define SPG_CPU_LDU_WORKSPACE_H

#include "backend/cpu/ldu_tree.h"

/* In elements. The threads' own workspaces lie within the shared one, end to end. */
typedef struct {
  int64_t size, first_own, own_size;
} spg_cpu_ldu_workspace;

/* Fills in `places`, which has an element for each front. */
spg_cpu_ldu_workspace spg_cpu_place_fronts(const spg_cpu_division *division, int threads,
                                           spg_cpu_ldu_places *places);

#endif
