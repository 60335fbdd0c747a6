// Where a block stands in its cluster, and how it reads the others' shared memory.
#pragma once
#include "ptx_common.cuh"

// Without clusters, each block counts as one.
__device__ int cluster_index() {
  int index;
  asm("mov.u32 %0, %%clusterid.x;" : "=r"(index));
  return index;
}

__device__ int cluster_count() {
  int count;
  asm("mov.u32 %0, %%nclusterid.x;" : "=r"(count));
  return count;
}

// Like __syncthreads for a whole cluster: afterwards, each block can read what the others wrote
// to their shared memory.
__device__ void cluster_sync_memory() {
#if 100 * __CUDACC_VER_MAJOR__ + __CUDACC_VER_MINOR__ >= 1208
  asm volatile("fence.release.sync_restrict::shared::cta.cluster;" ::: "memory");
  asm volatile("barrier.cluster.arrive.relaxed; barrier.cluster.wait;" ::: "memory");
#else  // older compilers must fence global memory too, which takes half a microsecond
  asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
#endif
}

// Four floats from the same place in the shared memory of one of the cluster's blocks.
__device__ float4 load_from_block(const float4& place, int block) {
  float4 values;
  asm volatile(
      "{ .reg .b32 twin; mapa.shared::cluster.u32 twin, %4, %5;"
      "  ld.shared::cluster.v4.f32 {%0, %1, %2, %3}, [twin]; }"
      : "=f"(values.x), "=f"(values.y), "=f"(values.z), "=f"(values.w)
      : "r"(shared_address(&place)), "r"(block)
      : "memory");
  return values;
}
