/* A back end is one constant table for each family of kernels, and everything above it is written
 * once, on top of those. The interface has checked the arguments, and empty ranges never get here.
 * Nothing waits for the device unless its comment says so.
 *
 * Each family's header defines its table. This file includes none of them, and no file of kernels
 * includes this one, so a change to one family does not rebuild the others. */
#ifndef SPG_BACKEND_H
#define SPG_BACKEND_H

#include "core/context.h"

typedef struct spg_backend {
  const spg_device_ops *device_ops;
  const struct spg_device_traits *traits;        /* traits.h */
  const struct spg_structure_ops *structure;     /* structure.h */
  const struct spg_extraction_ops *extraction;   /* extraction.h */
  const struct spg_map_ops *maps;                /* maps.h */
  const struct spg_reduction_ops *reduction;     /* reduction.h */
  const struct spg_pass_ops *pass;               /* pass.h */
  const struct spg_multivector_ops *multivector; /* multivector.h */
  const struct spg_spmv_ops *spmv;               /* spmv.h */
  const struct spg_packed_ops *packed;           /* packed.h */
  const struct spg_spmm_ops *spmm;               /* spmm.h */
  const struct spg_spgemm_ops *spgemm;           /* spgemm.h */
  const struct spg_elimination_ops *elimination; /* elimination.h */
  const struct spg_coarsening_ops *coarsening;   /* coarsening.h */
  const struct spg_qr_ops *qr;                   /* qr_fronts.h */
  const struct spg_ldu_ops *ldu;                 /* ldu_fronts.h */

  /* Any of the rest may be NULL. */
  const struct spg_selection_ops *selection;           /* selection.h */
  const struct spg_sum_ops *sums;                      /* sums.h */
  const struct spg_compressed_ops *compressed;         /* compressed.h */
  const struct spg_dissection_ops *dissection;         /* dissection.h */
  const struct spg_resident_ops *resident;             /* resident.h */
  const struct spg_recording_ops *recording;           /* recording.h */
  const struct spg_outbox_ops *outbox;                 /* outbox.h */
  const struct spg_cuda_interop_ops *cuda_interop;     /* interop.h */
  const struct spg_vulkan_interop_ops *vulkan_interop; /* interop.h */
} spg_backend;

extern const spg_backend spg_cpu_backend;
extern const spg_backend spg_cuda_backend, spg_vulkan_backend; /* in the builds that have them */

#endif
