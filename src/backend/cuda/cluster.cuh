// The blocks of a cluster, which run together and can reach each other's shared memory. In a launch
// without clusters, and on any GPU before sm_90, each block is a cluster by itself.
#ifndef SPG_CUDA_CLUSTER_CUH
#define SPG_CUDA_CLUSTER_CUH

#include "backend/cuda/numbers.cuh"

constexpr int LARGEST_CLUSTER = 8; // that every GPU with clusters can run

SPG_DEVICE int cluster_size() {
#if __CUDA_ARCH__ >= 900
  return (int)__clusterSizeInBlocks();
#else
  return 1;
#endif
}

SPG_DEVICE int cluster_rank() {
#if __CUDA_ARCH__ >= 900
  return (int)__clusterRelativeBlockRank();
#else
  return 0;
#endif
}

SPG_DEVICE int cluster_number() {
  return (int)(blockIdx.x / cluster_size());
}

// A barrier, after which every thread of the cluster sees what the others wrote before it.
SPG_DEVICE void sync_cluster() {
#if __CUDA_ARCH__ >= 900
  if (cluster_size() > 1) {
    __cluster_barrier_arrive();
    __cluster_barrier_wait();
    return;
  }
#endif
  __syncthreads();
}

// The same shared variable in another block. That block must have started, and not have ended.
template <class T> SPG_DEVICE T &in_block(T &own, int rank) {
#if __CUDA_ARCH__ >= 900
  return *static_cast<T *>(__cluster_map_shared_rank(&own, rank));
#else
  return own;
#endif
}

// Replaces shared variables with their sums over the cluster, taken in the order of the ranks.
// `element(i)` points to each of this thread's COUNT variables, or is NULL.
template <int COUNT, class T, class Element> SPG_DEVICE void sum_over_cluster(Element element) {
  if (cluster_size() == 1)
    return;
  T sums[COUNT] = {};
  sync_cluster();
#pragma unroll 2
  for (int rank = 0; rank < cluster_size(); rank++)
#pragma unroll
    for (int i = 0; i < COUNT; i++)
      if (T *own = element(i))
        sums[i] = sums[i] + in_block(*own, rank);
  sync_cluster();
#pragma unroll
  for (int i = 0; i < COUNT; i++)
    if (T *own = element(i))
      *own = sums[i];
  __syncthreads();
}

#endif
