#include "solve/jacobi.h"

spargel_status spg_use_jacobi(spg_krylov *krylov, spg_array diagonal) {
  SPG_TRY(spg_zero(krylov->context, krylov->scalars));
  spg_pass pass = spg_begin_pass(krylov->scalars, diagonal);
  spg_vector(&pass, SPG_VECTOR_INVERT, diagonal, (spg_array){0}, SPG_ZERO, diagonal);
  SPG_TRY(spg_run_pass(krylov->context, &pass));
  int64_t row;
  SPG_TRY(spg_find_not_finite(krylov->context, diagonal, &row));
  if (row >= 0)
    return SPG_FAIL(SPARGEL_ZERO_PIVOT,
                    "Jacobi divides by the diagonal of A, which is zero (or too small to invert) "
                    "in row %" PRId64 " (counting from 0)",
                    row);
  krylov->inverse_diagonal = diagonal;
  return SPARGEL_OK;
}
