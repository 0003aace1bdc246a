/* The loops over one front of a QR factorization, for each type. */
#ifndef SPG_CPU_QR_KERNELS_H
#define SPG_CPU_QR_KERNELS_H

#include "backend/cpu/blas.h"
#include "backend/cpu/kernels.h"
#include "backend/qr_fronts.h"

enum { SPG_SMALL_FRONT_ROWS = 256 };

/* Whether a front is factorized and applied a reflector at a time, and not in blocks. */
static inline bool spg_is_small_front(const spg_front *front) {
  return front->rows <= SPG_SMALL_FRONT_ROWS && front->rows * (int64_t)front->cols <= 1 << 15;
}

/* A stage, with addresses for its arrays. */
typedef struct {
  const spg_front *fronts;
  spg_strip *strips;
  const int32_t *slots, *columns, *relatives;
  void *factors;
  int64_t column_count;
} spg_stage_data;

typedef struct {
  spg_stage_data stage,
      other; /* the other is the next for packing, and the one before for solving */
  void *workspace;
  double tolerance;
  spg_gemm_fn *gemm;
  const spg_packing *packing;
  const spg_front_vectors *vectors;
} spg_cpu_qr_job;

typedef void spg_cpu_qr_vector_fn(const spg_cpu_qr_job *job, const spg_front *front,
                                  int64_t vector);

typedef struct spg_cpu_qr_kernels {
  /* `spare` is a thread's workspace. */
  void (*factorize_small)(const spg_cpu_qr_job *job, const spg_front *front, void *spare);
  void (*factorize_strip)(const spg_cpu_qr_job *job, const spg_front *front, int s, void *spare);
  void (*update_strip)(const spg_cpu_qr_job *job, const spg_front *front, int by, int s,
                       void *spare);
  void (*pack_strip)(const spg_cpu_qr_job *job, int32_t strip);
  spg_cpu_qr_vector_fn *reflect, *reflect_adjoint, *solve_r, *solve_r_adjoint;
} spg_cpu_qr_kernels;

#endif
