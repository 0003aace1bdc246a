/* The CUDA back end's state and memory, which all of its C and CUDA files share. */
#ifndef SPG_CUDA_STATE_H
#define SPG_CUDA_STATE_H

#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

#include "backend/operands.h"
#include "core/context.h"

enum {
  SPG_CUDA_REDUCED_SUMS = 3,
  SPG_CUDA_REDUCING_BLOCKS = 2048,
  SPG_CUDA_LANE_BITS = 5,
  SPG_CUDA_STATIC_SHARED_BYTES = 3072 /* at most, in a kernel that has dynamic shared memory too */
};

/* Device memory for reductions, of which a context runs one at a time. */
typedef struct {
  spg_complex sums[SPG_CUDA_REDUCED_SUMS][SPG_CUDA_REDUCING_BLOCKS];
  spg_summary summaries[SPG_CUDA_REDUCING_BLOCKS];
  unsigned arrivals; /* blocks that have finished; zero between launches */
} spg_cuda_workspace;

typedef struct spg_cuda_memory spg_cuda_memory;

typedef struct {
  struct CUctx_st *driver_context;
  cudaStream_t stream; /* where work goes now */
  cudaStream_t own_stream, recording_stream;
  cudaStream_t resumed_stream; /* where it goes again when a recording ends */
  cudaEvent_t handover;
  spg_cuda_memory *memory;
  spg_cuda_workspace *workspace;
  struct cublasContext *blas; /* NULL until a plan needs it */
  spg_summary *summary;       /* pinned: a kernel writes it, which saves a copy */
  int shared_bytes;           /* the most dynamic shared memory that a block can have */
  int architecture;           /* that the kernels in use were written for: 80 for sm_80 */
  bool is_hopper;             /* sm_90 exactly, which has instructions that later GPUs lack */
  bool starts_early;          /* a launch may overlap the one before it */
} spg_cuda_state;

static inline spg_cuda_state *spg_cuda_state_of(const spargel_context *context) {
  return (spg_cuda_state *)context->state;
}

/* Destroys `blas`. The CUDA context must be entered, in relaxed mode. */
void spg_cuda_close_dense(const spargel_context *context);

/* Sets a pointer to a function of a library that dlopen has loaded. Returns whether it is there. */
bool spg_cuda_find(void *library, const char *name, void *function);

/* The thread's current CUDA context if it is on that device, and otherwise the device's primary
 * one. No other device is touched. */
cudaError_t spg_cuda_choose_context(int ordinal, struct CUctx_st **chosen);

/* Every CUDA call goes between these two, since outside them it could create a context on device
 * 0. The first makes the chosen context current, and returns what the second needs to restore the
 * previous one, or none. The second also turns the calls' outcome into a status. */
int spg_cuda_enter(const spargel_context *context);
spargel_status spg_cuda_leave(const spargel_context *context, int previous, cudaError_t error);

/* These take the place of the two above in calls that free an object, which a garbage collector may
 * make at any time. In any mode but the relaxed one, freeing or waiting would spoil the capture of
 * another stream. */
typedef struct {
  int previous;
  enum cudaStreamCaptureMode mode;
} spg_cuda_relaxed;

spg_cuda_relaxed spg_cuda_enter_relaxed(const spargel_context *context);
spargel_status spg_cuda_leave_relaxed(const spargel_context *context, spg_cuda_relaxed entered,
                                      cudaError_t error);

/* Device memory, allocated and freed in the order of the context's stream. All but the first
 * require the CUDA context to be entered, the last two in relaxed mode. The last also requires that
 * the stream has finished. */
spargel_status spg_cuda_open_memory(spargel_context *context, bool may_use_pools);
cudaError_t spg_cuda_allocate(const spg_cuda_state *state, size_t bytes, void **address);
void spg_cuda_free(const spg_cuda_state *state, void *address, size_t bytes);
void spg_cuda_close_memory(spg_cuda_state *state);

/* Runs one CUDA call as the whole of a function. */
#define SPG_CUDA_RETURN(context, call)                                                             \
  do {                                                                                             \
    int previous_context = spg_cuda_enter(context);                                                \
    return spg_cuda_leave(context, previous_context, call);                                        \
  } while (0)

/* Fails unless the build has code that the current device can run. */
cudaError_t spg_cuda_check_kernels(int *architecture);

#ifdef __cplusplus
}
#endif

#endif
