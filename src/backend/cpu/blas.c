#include "backend/cpu/blas.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

static spg_gemm_fn *routines[2][2]; /* by whether they are complex, and in double precision */
static char failure[256];

static void load(void) {
  static const char *const names[2][2] = {{"sgemm_", "dgemm_"}, {"cgemm_", "zgemm_"}};
  void *library = dlopen(SPG_BLAS_LIBRARY, RTLD_NOW | RTLD_LOCAL);
  for (int i = 0; library && i < 4; i++)
    routines[i / 2][i % 2] = (spg_gemm_fn *)dlsym(library, names[i / 2][i % 2]);
  const char *reason = dlerror();
  snprintf(failure, sizeof failure, "%s", reason ? reason : "it lacks a routine");
}

spargel_status spg_find_gemm(spargel_type type, spg_gemm_fn **gemm) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, load);
  *gemm = routines[spg_is_complex(type)][spg_is_double(type)];
  if (!*gemm)
    return SPG_FAIL(SPARGEL_UNSUPPORTED,
                    "a QR factorization on the CPU needs a BLAS library, such as OpenBLAS, and "
                    "%s could not be loaded: %s",
                    SPG_BLAS_LIBRARY, failure);
  return SPARGEL_OK;
}
