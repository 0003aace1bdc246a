/* The CUDA back end's state and functions, shared among its C and CUDA files. */
#ifndef SPG_CUDA_STATE_H
#define SPG_CUDA_STATE_H

#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

#include "backend/gpu_schedule.h"

enum { SPG_CUDA_REDUCING_BLOCKS = 2048, SPG_CUDA_LANE_BITS = 5 };

/* Device memory for reductions, of which a context runs one at a time. */
typedef struct {
  spg_complex sums[SPG_PASS_DOTS][SPG_CUDA_REDUCING_BLOCKS];
  spg_summary summaries[SPG_CUDA_REDUCING_BLOCKS];
  unsigned arrivals; /* blocks that have finished; zero between launches */
} spg_cuda_workspace;

typedef struct {
  cudaStream_t stream; /* where work goes now */
  cudaStream_t own_stream, recording_stream;
  cudaStream_t resumed_stream; /* where it goes again when a recording ends */
  cudaEvent_t handover;
  cudaMemPool_t pool;
  spg_cuda_workspace *workspace;
  int shared_bytes; /* the most shared memory that a block can have */
} spg_cuda_state;

static inline spg_cuda_state *spg_cuda_state_of(const spargel_context *context) {
  return (spg_cuda_state *)context->state;
}

/* CUDA calls go between these two, which make the context's device current and then restore the
 * caller's. The second turns the calls' outcome into a status. */
int spg_cuda_enter(const spargel_context *context);
spargel_status spg_cuda_leave(const spargel_context *context, int previous_device,
                              cudaError_t error);

/* Runs one CUDA call as the whole of a function. */
#define SPG_CUDA_RETURN(context, call)                                                             \
  do {                                                                                             \
    int previous_device = spg_cuda_enter(context);                                                 \
    return spg_cuda_leave(context, previous_device, call);                                         \
  } while (0)

extern const spg_device_ops spg_cuda_device_ops;

/* Fails unless the build has code that the current device can run. */
cudaError_t spg_cuda_check_kernels(void);

spargel_status spg_cuda_evaluate(spargel_context *context, const spg_expr *expr, spg_array out);
spargel_status spg_cuda_summarize(spargel_context *context, const spg_expr *expr, int64_t count,
                                  spg_summary *summary);
spargel_status spg_cuda_scatter(spargel_context *context, spg_array from, const spg_expr *expr,
                                int64_t count, spg_array to);
spargel_status spg_cuda_gather(spargel_context *context, spg_array from, const spg_value_map *map,
                               spg_array to);
spargel_status spg_cuda_scan(spargel_context *context, spg_array array);
spargel_status spg_cuda_sort(spargel_context *context, spg_sort_arrays *arrays, int bits);
spargel_status spg_cuda_run_pass(spargel_context *context, const spg_pass *pass);
spargel_status spg_cuda_schedule_csr(spg_arena *arena, const spg_csr *A, spargel_type vector_type,
                                     spg_csr_schedule *schedule);
spargel_status spg_cuda_multiply_csr(spargel_context *context, const spg_csr *A,
                                     const spg_csr_schedule *schedule,
                                     const spg_spmv_operands *operands);
spargel_status spg_cuda_multiply_blocks(spargel_context *context, const spg_blocks *A,
                                        const spg_spmv_operands *operands);
spargel_status spg_cuda_multiply_slices(spargel_context *context, const spg_slices *A,
                                        const spg_spmv_operands *operands);
spg_packing_limits spg_cuda_packing_limits(const spargel_context *context,
                                           spargel_type vector_type);
spargel_status spg_cuda_multiply_tiles(spargel_context *context, const spg_tiles *A,
                                       const spg_spmv_operands *operands);
spargel_status spg_cuda_multiply_panels(spargel_context *context, const spg_panels *A,
                                        const spg_spmv_operands *operands);
spargel_status spg_cuda_fill_packed(spargel_context *context, const spg_packed *packed,
                                    const spg_value_source *source);

#ifdef __cplusplus
}
#endif

#endif
