// C = epilogue(A @ B + bias) on Hopper, for any M, N and K. A is M x K and B is K x N; either may
// be stored transposed, with rows that start on 16-byte boundaries.
// Architectures: sm_90a
//
// One block per SM works through many tiles. In it, a producer thread keeps a ring of shared
// buffers full with TMA, and up to three consumer warpgroups empty it with wgmma. Each takes 64
// rows, or twice that in the tallest tile.
// TMA reads zeros beyond a matrix and clips what it writes, so ragged edges need no code.
// With SPLIT_K, a block takes only part of one tile's k, and its cluster adds the parts up.
#include "../include/ring.cuh"
#include "schedule.cuh"
#include "store.cuh"

constexpr bool TALL = BM == 256;  // two warpgroups take its upper half, and its lower half too
constexpr int CONSUMER_WARPS = TALL ? 8 : BM / 16;  // each owns 16 rows
constexpr int THREADS = 32 * CONSUMER_WARPS + 128;
constexpr int B_LINES = B_K_MAJOR ? BN : 64 * SLABS;
constexpr bool SHORT_OF_REGISTERS = TALL || (!SPLIT_K && BM * BN > 128 * 128 && BM > 64);
constexpr int SLABS_AT_ONCE = BM == 192;  // three warpgroups lack the registers to hold all slabs
static_assert(BM == 64 || BM == 128 || BM == 192 || (TALL && SPLIT_K), "64 rows to a wgmma");
static_assert(BN % 8 == 0 && BN <= (BM >= 192 ? 200 : 256), "wgmma's widths, as registers allow");

struct Inputs {
  Element a[STAGES][BM * BK], b[STAGES][B_LINES * BK];
};

struct Shared {
#if SPLIT_K
  union {
    Inputs in;
    PartialSums partial;  // once the ring has done its work
    SlabBuffers c[WARPGROUPS];
  };
#else
  Inputs in;
  SlabBuffers c[WARPGROUPS];  // slabs on their way out
#endif
  Barrier full[STAGES];   // TMA has filled the stage
  Barrier empty[STAGES];  // every consumer that shares its loads is done with it
};

struct Producer {
  Shared& shared;
  const TensorMap &a, &b;
  Schedule schedule;

  // Fetches one step of LINES rows of A, or columns of B. Where several blocks need the same lines,
  // each fetches a share, and sends it to all.
  template <int LINES, bool K_MAJOR>
  __device__ void load(Element* to, const TensorMap& map, int first, int step, int box, int sharers,
                       Barrier& full) const {
    int everyone = ((1 << sharers) - 1) << schedule.first_sharer();
    int skip = min((schedule.member & (sharers - 1)) * box, (K_MAJOR ? LINES : BK) - box);
    auto copy = [&](int line, int x, int y) {
      if (sharers > 1) tma_multicast(to + 64 * line, map, x, y, full, everyone);
      if (sharers == 1) tma_load(to + 64 * line, map, x, y, full);
    };
    if constexpr (K_MAJOR) {
      copy(skip, step * BK, first + skip);
    } else {
      for (int slab = 0; slab < LINES; slab += 64)
        copy(slab + skip, first + slab, step * BK + skip);
    }
  }

  __device__ void fill_ring() {
    const Plan& plan = schedule.plan;
    Ring ring;
    for (Tile tile; schedule.next(tile);) {
      schedule.place(tile);
      wait_for_previous_kernel<false>();
#pragma unroll 1
      for (int step = tile.first_step; step < tile.first_step + tile.steps;
           ++step, ring.advance()) {
        // Waiting for the lap before this one returns at once on the first lap.
        barrier_wait(shared.empty[ring.stage], ring.parity ^ 1);
        Barrier& full = shared.full[ring.stage];
        barrier_arrive_expecting(full, plan.stage_bytes);
        load<BM, A_K_MAJOR>(shared.in.a[ring.stage], a, tile.row, step, plan.a_box, plan.cluster_n,
                            full);
        load<B_LINES, B_K_MAJOR>(shared.in.b[ring.stage], b, tile.col, step, plan.b_box,
                                 plan.cluster_m, full);
      }
    }
  }
};

struct Consumer : Store {
  Shared& shared;
  int sharer;  // the block in which this lane frees a stage, or -1
  Ring ring;
  float lower_sums[BN / 2];  // of a TALL tile

  __device__ void release_previous_stage() {
    if (sharer >= 0) barrier_arrive(shared.empty[ring.previous_stage()], sharer);
  }

  // Starts this step's products, then waits only for the last step's: the tensor cores never idle.
  __device__ void multiply(int step) {
    const Element* a = shared.in.a[ring.stage] + warp / 4 * 64 * BK;
    const Element* b = shared.in.b[ring.stage];
    barrier_wait(shared.full[ring.stage], ring.parity);
    wgmma_begin();
#pragma unroll
    for (int k = 0; k < BK; k += 16) {
      wgmma(sums, descriptor<A_K_MAJOR>(a, k), descriptor<B_K_MAJOR>(b, k), step > 0 || k > 0);
      if constexpr (TALL)
        wgmma(lower_sums, descriptor<A_K_MAJOR>(a + 128 * BK, k), descriptor<B_K_MAJOR>(b, k),
              step > 0 || k > 0);
    }
    wgmma_commit();
    wgmma_wait_for_previous();
    if (step > 0) release_previous_stage();
    ring.advance();
  }

  __device__ void run(Schedule schedule) {
    for (Tile tile; schedule.next(tile);) {
      // The previous tile leaves one slab per step, while the tensor cores work on this one.
#pragma unroll
      for (int step = 0; step < SLABS; ++step) {
        if (step == 0 || step < tile.steps) multiply(step);
        store_slab(step + SLABS_AT_ONCE);
      }
      schedule.place(tile);
      float2 bias[SLABS];
      load_bias(tile, bias);
#pragma unroll 1
      for (int step = SLABS; step < tile.steps; ++step) multiply(step);
      wgmma_wait_for_all(sums);
      if constexpr (TALL) wgmma_wait_for_all(lower_sums);
      release_previous_stage();

#if SPLIT_K
      sync_threads(1, 32 * CONSUMER_WARPS);  // the others may still be reading the ring
      if constexpr (TALL) shared.partial.write(lower_sums, warp + 8, lane);
      return shared.partial.write(sums, warp, lane);
#endif
      finish(tile, bias);
      if constexpr (SLABS_AT_ONCE) store_slab(0);
    }
    // After the last tile, this warpgroup's rows of A in the ring are free.
#pragma unroll
    for (int slab = SLABS_AT_ONCE; slab < SLABS; ++slab) {
      store_slab(slab, slab < STAGES ? shared.in.a[slab] + warp / 4 * 64 * BK : nullptr);
    }
    if (lane == 0) tma_store_wait<0>();
  }
};

extern "C" __global__ void __launch_bounds__(THREADS, 1)
    matmul(const __grid_constant__ TensorMap a, const __grid_constant__ TensorMap b,
           const __grid_constant__ TensorMap c, const __grid_constant__ Plan plan,
           const __grid_constant__ Output out, int K, int steps_per_split) {
  extern __shared__ __align__(1024) char memory[];  // the swizzle repeats every 1024 bytes
  Shared& shared = *reinterpret_cast<Shared*>(memory);
  // The shuffle tells the compiler that a whole warp agrees on this value.
  int warp = __shfl_sync(~0u, threadIdx.x / 32, 0), lane = threadIdx.x % 32;
  Schedule schedule(plan, SWAPPED ? out.N : out.M, SWAPPED ? out.M : out.N, K, steps_per_split);

  if (threadIdx.x < STAGES) {
    barrier_init(shared.full[threadIdx.x], 1);
    barrier_init(shared.empty[threadIdx.x], CONSUMER_WARPS * schedule.sharers);
  }
  if (warp == CONSUMER_WARPS && lane == 0) tma_prefetch_map(a), tma_prefetch_map(b);
  if (warp == CONSUMER_WARPS + 1 && lane == 0) tma_prefetch_map(c);
  cluster_sync();

  if (warp >= CONSUMER_WARPS) {
    if constexpr (SHORT_OF_REGISTERS) give_up_registers<BM == 192 ? 32 : 40>();
    if (warp == CONSUMER_WARPS && elect_one()) Producer{shared, a, b, schedule}.fill_ring();
    __syncwarp();
    wait_for_previous_kernel<false>();
    // Only once the last load is on its way: small products ran slower with an earlier start.
    if (warp == CONSUMER_WARPS && !plan.starts_next_late) let_next_kernel_start();
    if constexpr (TALL) sync_threads(2, THREADS), take_registers<168>();  // all warps add up
  } else {
    if constexpr (SHORT_OF_REGISTERS) take_registers<BM == 192 ? 160 : 232>();
    wait_for_previous_kernel<false>();
    int sharer = lane < schedule.sharers ? schedule.first_sharer() + lane : -1;
    Consumer{{out, c, shared.c[warp / 4], warp, lane}, shared, sharer}.run(schedule);
    let_next_kernel_start();
    if constexpr (TALL) sync_threads(2, THREADS), give_up_registers<168>();
  }
#if SPLIT_K
  Tile tile;
  schedule.next(tile), schedule.place(tile);
  CLUSTER_K > 1 ? cluster_sync_memory() : __syncthreads();
  shared.partial.add_up<THREADS>(out, tile, schedule.member, schedule.sharers, schedule.group);
#endif
  // A block must outlive the others' last use of its shared memory.
  if (schedule.sharers * CLUSTER_K > 1) cluster_sync();
}
