/* B's dense rows are split off, and the factors of the rest are updated for them: see update.h. */
#ifndef SPG_QR_SPLIT_H
#define SPG_QR_SPLIT_H

#include "direct/qr/factors.h"

/* Turns factors of the sparse rows into factors of B. They are like any others: each column is
 * dependent if it is within the tolerance of the span of the earlier ones. */
spargel_status spg_add_dense_rows(spg_factors *F, spg_scaling_kind kind);

#endif
