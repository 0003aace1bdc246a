/* The Jacobi preconditioner. */
#ifndef SPG_JACOBI_H
#define SPG_JACOBI_H

#include "solve/krylov.h"

/* Inverts `diagonal` in place and makes it the preconditioner, or returns SPARGEL_ZERO_PIVOT. */
spargel_status spg_use_jacobi(spg_krylov *krylov, spg_array diagonal);

#endif
