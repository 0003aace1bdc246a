// What the kernels for the fronts of a QR factorization share.
#ifndef SPG_CUDA_QR_FRONTS_CUH
#define SPG_CUDA_QR_FRONTS_CUH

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

// For kernels that stream a front through one block.
inline int threads_for_rows(int rows) {
  return rows <= 64 ? 128 : rows <= 512 ? 256 : MOST_FRONT_THREADS;
}

spg_reflect_fn spg_cuda_qr_reflect;
spg_solve_r_fn spg_cuda_qr_solve_r;
spg_solve_r_adjoint_fn spg_cuda_qr_solve_r_adjoint;

#endif
