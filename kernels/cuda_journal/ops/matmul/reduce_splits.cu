// Adds up split-K's partial sums and finishes them. The order is fixed, so every run gives the
// same bits, which atomic additions would not. With no splits, it finishes zeros: that is K = 0.
// Architectures: sm_75+
#include "../include/ptx_common.cuh"
#include "output.cuh"

// The time goes in waiting for L2, so this many loads start before the first addition.
// Those beyond `splits` still cost instructions, so the launcher asks for no more than it needs.
#ifndef AT_ONCE
#define AT_ONCE 4
#endif

// Tells L2 that nobody will read a line again, which saves writing it to memory.
__device__ void discard([[maybe_unused]] const float4* line) {
#if __CUDA_ARCH__ >= 800
  asm volatile("discard.global.L2 [%0], 128;" ::"l"(line) : "memory");
#endif
}

extern "C" __global__ void reduce_splits(Output out, int splits, int starts_next_late) {
  long long quad = (long long)blockIdx.x * blockDim.x + threadIdx.x, stride = quads_per_split(out);
  int row = quad / quads_per_row(out), col = quad % quads_per_row(out) * 4;
  const float4* mine = reinterpret_cast<float4*>(out.partials) + quad;
  wait_for_previous_kernel<false>();
  if (!starts_next_late) let_next_kernel_start();
  if (row >= out.M) return;

  float4 total = {};
#pragma unroll 1
  for (int first = 0; first < splits; first += AT_ONCE) {
    float4 held[AT_ONCE];
#pragma unroll
    for (int i = 0; i < AT_ONCE; ++i)
      held[i] = first + i < splits ? __ldcg(mine + (first + i) * stride) : float4{};
#pragma unroll
    for (float4 part : held) total += part;
  }
  store_quad(out, total, row, col);

  // Eight lanes have read each line, and they take turns to discard them.
  __syncwarp();
  int place = threadIdx.x % 8;
  for (int split = place; split < splits; split += 8) discard(mine - place + split * stride);
}
