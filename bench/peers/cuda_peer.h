/* What the peers on CUDA share. */
#ifndef BENCH_CUDA_PEER_H
#define BENCH_CUDA_PEER_H

#include "peers.h"

#define DISABLE_CUSPARSE_DEPRECATED /* bsrmv may be the faster of its two BSR products */
#include <cuda_runtime_api.h>
#include <cusparse.h>
#include <spargel_cuda.h>

#define CUDA(call)                                                                                 \
  do {                                                                                             \
    int code = (int)(call);                                                                        \
    if (code != 0)                                                                                 \
      die("%s failed with code %d", #call, code);                                                  \
  } while (0)

cudaStream_t stream_of(const bench *run);
cusparseHandle_t handle_for(const bench *run);
void *device_bytes(size_t bytes);
cudaDataType type_of(spargel_type type);

/* For CSR, BSR or sliced ELL, whose padding `true_entries` leaves out. */
cusparseSpMatDescr_t describe_to_peer(const spargel_matrix_desc *m, int64_t true_entries);
cusparseSpMVAlg_t algorithm_for(const spargel_matrix_desc *m, peer_algorithm algorithm);

#endif
