/* The CPU's maps and merges, as their files share them. */
#ifndef SPG_CPU_MAPS_H
#define SPG_CPU_MAPS_H

#include "backend/cpu/cpu.h"
#include "backend/maps_steps.h"

spg_merge_rows_fn spg_cpu_merge_rows;
spg_equal_indices_fn spg_cpu_equal_indices;

#endif
