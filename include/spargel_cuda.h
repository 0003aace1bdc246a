/* Spargel's CUDA interop. SPDX-License-Identifier: Apache-2.0
 *
 * This header needs no CUDA header, and its functions exist in every build. On a context of another
 * back end they return SPARGEL_UNSUPPORTED. Device pointers go through spargel_matrix_wrap and
 * spargel_dense_wrap.
 */
#ifndef SPARGEL_CUDA_H
#define SPARGEL_CUDA_H

#include "spargel.h"

#ifdef __cplusplus
extern "C" {
#endif

struct CUstream_st; /* a cudaStream_t points to this */

/* Gives the stream that the context's work runs on. A new context has a stream of its own, which
 * synchronizes with the legacy default stream. Does not wait. */
SPARGEL_API spargel_status spargel_cuda_stream(const spargel_context *context,
                                               struct CUstream_st **stream);

/* Runs later work on `stream` (NULL is the legacy default stream), after the work given so far. No
 * such order is set up if either stream is being captured. The stream must live until it is
 * replaced, or the context and its objects are destroyed. Does not wait. */
SPARGEL_API spargel_status spargel_cuda_set_stream(spargel_context *context,
                                                   struct CUstream_st *stream);

#ifdef __cplusplus
}
#endif

#endif
