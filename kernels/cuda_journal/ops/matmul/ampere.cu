// C = epilogue(A @ B + bias) with mma.sync, for any M, N and K.
// Architectures: sm_80+
//
// Two pipelines hide two waits. cp.async fills shared memory STAGES - 1 steps ahead, and ldmatrix
// fills one set of fragments while the tensor cores use the other.
#include "warp_tiles.cuh"

constexpr int WARP_HEIGHT = BM / 2, WARP_WIDTH = 64;
constexpr int THREADS = 32 * (BM / WARP_HEIGHT) * (BN / WARP_WIDTH);

struct Stage {
  Element a[BM * BK], b[BN * BK];
};

template <int LINES, bool K_MAJOR, bool INSIDE>
__device__ void start_copy(Element* tile, const Operand& matrix, int first, int k) {
#pragma unroll INSIDE ? 16 : 1  // unrolled, the rare case would take registers from the common one
  for (int i = 0; i < LINES * 8 / THREADS; ++i) {
    Chunk chunk = chunk_of<K_MAJOR, THREADS>(matrix, first, k, i);
    copy_async(tile + chunk.place, chunk.from, INSIDE ? 16 : chunk.bytes);
  }
}

extern "C" __global__ void __launch_bounds__(THREADS)
    matmul(Operand a, Operand b, Output out, int K, int steps_per_split) {
  extern __shared__ __align__(128) Stage stages[];
  Tile tile = TileOrder<BM, BN>(out.M, out.N, K, steps_per_split)[blockIdx.x];
  WarpTile<WARP_HEIGHT, WARP_WIDTH> warp;
  decltype(warp)::Fragments fragments[2];

  // Minding the edges triples the instructions per copy, so only steps that touch one do it.
  bool inside = tile.row + BM <= out.M && tile.col + BN <= out.N;
  int whole_steps = inside ? min(tile.steps, K / BK - tile.first_step) : 0;

  // An empty group past the last step keeps the count of pending groups the same.
  auto fetch = [&](int step) {
    Stage& stage = stages[step % STAGES];
    int k = (tile.first_step + step) * BK;
    if (step < whole_steps) {
      start_copy<BM, A_K_MAJOR, true>(stage.a, a, tile.row, k);
      start_copy<BN, B_K_MAJOR, true>(stage.b, b, tile.col, k);
    } else if (step < tile.steps) {
      start_copy<BM, A_K_MAJOR, false>(stage.a, a, tile.row, k);
      start_copy<BN, B_K_MAJOR, false>(stage.b, b, tile.col, k);
    }
    commit_copies();
  };

  for (int step = 0; step < STAGES - 1; ++step) fetch(step);
  wait_for_copies<STAGES - 2>();
  __syncthreads();
  warp.load(fragments[0], stages[0].a, stages[0].b, 0);

  for (int step = 0; step < tile.steps; ++step) {
    const Stage* stage = &stages[step % STAGES];
#pragma unroll
    for (int slice = 0; slice < 4; ++slice) {
      if (slice == 3) {  // the next fragments come from the next stage, if there is one
        wait_for_copies<STAGES - 2>();
        __syncthreads();
        stage = &stages[min(step + 1, tile.steps - 1) % STAGES];
      }
      warp.load(fragments[(slice + 1) % 2], stage->a, stage->b, (slice + 1) % 4 * 16);
      warp.multiply(fragments[slice % 2]);
      if (slice == 0) fetch(step + STAGES - 1);
    }
  }
  warp.store(out, tile);
}
