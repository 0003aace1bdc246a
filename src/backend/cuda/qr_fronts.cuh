// What the kernels for the fronts of a QR factorization share.
#ifndef SPG_CUDA_QR_FRONTS_CUH
#define SPG_CUDA_QR_FRONTS_CUH

#include "backend/cuda/cluster.cuh"
#include "backend/cuda/front_numbers.cuh"
#include "backend/cuda/launch.cuh"

extern "C" {
#include "backend/qr_work.h"
}

// A stage, with addresses for its arrays.
struct Stage {
  const spg_front *fronts;
  spg_strip *strips;
  const int32_t *slots, *columns, *relatives;
  int64_t column_count;
};

inline Stage stage_of(const spg_stage *stage) {
  if (!stage)
    return {};
  return {data_of<spg_front>(stage->fronts),  data_of<spg_strip>(stage->strips),
          data_of<int32_t>(stage->slots),     data_of<int32_t>(stage->columns),
          data_of<int32_t>(stage->relatives), stage->columns.count};
}

constexpr int MOST_FRONT_THREADS = 512;

// A grid with a cluster for each task. One multiprocessor would be slow to read a tall front, so
// the rows are shared among several, unless there are fronts enough to fill the device.
inline Grid grid_for_fronts(const spargel_context *context, const spg_stage *stage, int fronts,
                            int64_t tasks, int threads) {
  constexpr int ROWS_A_BLOCK = 600;
  Grid grid = {tasks, threads};
  if (spg_cuda_state_of(context)->architecture < 90 || fronts > spg_planned_processors(context))
    return grid;
  int64_t elements = 0, cols = 0;
  for (const spg_front *front = stage->host_fronts; front < stage->host_fronts + fronts; front++) {
    elements += int64_t{front->rows} * front->cols;
    cols += front->cols;
  }
  while (grid.cluster < LARGEST_CLUSTER && elements > cols * ROWS_A_BLOCK * 2 * grid.cluster)
    grid.cluster *= 2;
  grid.blocks *= grid.cluster;
  return grid;
}

// For kernels that stream a front.
inline int threads_for_rows(int rows) {
  return rows <= 64 ? 128 : rows <= 512 ? 256 : MOST_FRONT_THREADS;
}

spg_reflect_fn spg_cuda_qr_reflect;
spg_solve_r_fn spg_cuda_qr_solve_r;
spg_solve_r_adjoint_fn spg_cuda_qr_solve_r_adjoint;

#endif
