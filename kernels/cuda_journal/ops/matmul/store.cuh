// How the sums of hopper.cu get from registers to C.
//
// With SWAPPED the kernel computes the transposed product, so a tile's rows are C's columns.
#pragma once
#include "../include/ptx_cluster.cuh"
#include "../include/ptx_hopper.cuh"
#include "../include/tiles.cuh"
#include "output.cuh"

constexpr int WARPGROUPS = BM / 64;
constexpr int SLABS = ceil_div(BN, 64);  // a slab is 64 columns of a warpgroup's 64 rows
constexpr int SLAB_WIDTH = BN < 64 ? BN : 64;
constexpr int BUFFERS = WARPGROUPS == 3 || SLABS == 1 ? 1 : 2;
static_assert(SLAB_WIDTH % 16 == 0 || SPLIT_K, "stmatrix writes 16 columns");
static_assert(SLAB_WIDTH == 64 || SWAPPED || SPLIT_K, "a line that TMA stores is 64 elements");

using SlabBuffers = Element[BUFFERS][64 * SLAB_WIDTH];

// One thread's part of the tile that is being summed, and of the one that is on its way out.
struct Store {
  const Output& out;
  const TensorMap& c;
  SlabBuffers& buffers;  // this warpgroup's
  int warp, lane;
  int slabs_stored = 0;

  // sums[4 * j + i] belongs to row lane / 4 + 8 * (i / 2) of the warp's 16,
  // and to column 8 * j + 2 * (lane % 4) + i % 2 of the tile.
  float sums[BN / 2];
  unsigned finished[BN / 4];  // the previous tile, rounded and packed in pairs
  int finished_row = -1, finished_col;

  // Swapped, a thread needs the bias of its two rows. Otherwise lane l holds that of columns 2l and
  // 2l + 1 of each slab, and lends them by shuffle.
  __device__ void load_bias(const Tile& tile, float2 (&bias)[SLABS]) const {
#pragma unroll
    for (int slab = 0; slab < (SWAPPED ? 1 : SLABS); ++slab) {
      int first = SWAPPED ? tile.row + 16 * warp + lane / 4 : tile.col + 64 * slab + 2 * lane;
      bias[slab] = {bias_at(out, first), bias_at(out, first + (SWAPPED ? 8 : 1))};
    }
  }

  __device__ void finish(const Tile& tile, const float2 (&bias)[SLABS]) {
    finished_row = tile.row + warp / 4 * 64, finished_col = tile.col;
#pragma unroll
    for (int pair = 0; pair < BN / 4; ++pair) {
      int row = tile.row + 16 * warp + lane / 4 + pair % 2 * 8, col = pair / 2 * 8 + lane % 4 * 2;
      float x = sums[2 * pair], y = sums[2 * pair + 1];
      if constexpr (HAS_BIAS && SWAPPED) {
        x += pair % 2 ? bias[0].y : bias[0].x, y += pair % 2 ? bias[0].y : bias[0].x;
      } else if constexpr (HAS_BIAS) {
        x += __shfl_sync(~0u, bias[pair / 16].x, col % 64 / 2);
        y += __shfl_sync(~0u, bias[pair / 16].y, col % 64 / 2);
      }
      finished[pair] = SWAPPED ? finish_pair<true>(out, x, y, tile.col + col, row)
                               : finish_pair(out, x, y, row, tile.col + col);
    }
  }

  // Registers hold scattered pairs, and memory wants whole rows, so a slab goes through shared
  // memory. If BN is not a multiple of 64, the last slab overlaps its neighbour.
  // With a `spare` buffer, it need not wait for an earlier slab to leave.
  __device__ void store_slab(int slab, Element* spare = nullptr) {
    if (slab >= SLABS || finished_row < 0) return;
    int first = min(64 * slab, BN - SLAB_WIDTH), top = warp % 4 * 16;
    Element* buffer = spare ? spare : buffers[slabs_stored++ % BUFFERS];
    bool leads = top == 0 && lane == 0;
    if (leads && !spare) tma_store_wait<BUFFERS - 1>();
    sync_threads(1 + warp / 4, 128);
#pragma unroll
    for (int col = 0; col < SLAB_WIDTH; col += 16) {
      int place = SWAPPED ? swizzled(col + lane / 16 * 8 + lane % 8, top + (lane & 8))
                          : swizzled(top + lane % 16, col + lane / 16 * 8);
      stmatrix<SWAPPED>(buffer + place, finished + (first + col) / 4);
    }
    fence_for_tma();
    sync_threads(1 + warp / 4, 128);
    int row = SWAPPED ? finished_col + first : finished_row;
    int col = SWAPPED ? finished_row : finished_col + first;
    if constexpr (!ALIGNED_C) return store_by_hand(buffer, row, col);
    if (leads) tma_store(c, col, row, buffer);
  }

  // For a C that TMA cannot address. Neighbouring lanes still write neighbouring columns.
  __device__ void store_by_hand(const Element* buffer, int first_row, int first_col) const {
#pragma unroll 8
    for (int i = 0; i < SLAB_WIDTH / 2; ++i) {
      int row = warp % 4 * (SLAB_WIDTH / 4) + i / 2, col = i % 2 * 32 + lane;
      store_element(out, buffer[swizzled(row, col)], first_row + row, first_col + col);
    }
  }
};

// Where blocks share k, each leaves its sums in its own shared memory, laid out as in C. Then each
// adds up a part of the tile from them all. The order is fixed, and so are the bits.
struct PartialSums {
  static constexpr int LINES = SWAPPED ? BN : BM, LENGTH = SWAPPED ? BM : BN;
  static constexpr int PITCH = SWAPPED ? LENGTH + 4 : LENGTH | 8;  // free of bank conflicts
  float values[LINES][PITCH];

  __device__ void write(const float (&sums)[BN / 2], int warp, int lane) {
#pragma unroll
    for (int i = 0; i < BN / 2; i += 2) {
      int row = 16 * warp + lane / 4 + i % 4 * 4, col = i / 4 * 8 + lane % 4 * 2;
      if constexpr (SWAPPED) values[col][row] = sums[i], values[col + 1][row] = sums[i + 1];
      if constexpr (!SWAPPED) reinterpret_cast<float2&>(values[row][col]) = {sums[i], sums[i + 1]};
    }
  }

  // The blocks with this tile are those of rank member, member + sharers, and so on.
  template <int THREADS>
  __device__ void add_up(const Output& out, const Tile& tile, int member, int sharers,
                         int group) const {
    constexpr int QUADS = LINES * LENGTH / 4, SHARE = ceil_div(QUADS, CLUSTER_K);
    constexpr int TURNS = ceil_div(SHARE, THREADS);
    int first = group * SHARE + threadIdx.x, end = min(QUADS, (group + 1) * SHARE);
    if (first - threadIdx.x % 32 >= end) return;
    float4 totals[TURNS] = {};
    // A load from another SM is slow, so all of them start before the first store.
#pragma unroll
    for (int turn = 0; turn < TURNS; ++turn) {
      unsigned at = 4 * min(first + turn * THREADS, end - 1);
#pragma unroll
      for (int from = 0; from < CLUSTER_K; ++from) {
        auto& mine = reinterpret_cast<const float4&>(values[at / LENGTH][at % LENGTH]);
        totals[turn] += CLUSTER_K == 1 ? mine : load_from_block(mine, member + from * sharers);
      }
    }
#pragma unroll
    for (int turn = 0; turn < TURNS; ++turn) {
      unsigned at = 4 * (first + turn * THREADS);
      int row = (SWAPPED ? tile.col : tile.row) + at / LENGTH;
      int col = (SWAPPED ? tile.row : tile.col) + at % LENGTH;
      if (at >= 4 * end || row >= out.M || col >= out.N) continue;
      if (out.partials) partial_sums<float4>(out, tile.split, row, col) = totals[turn];
      if (!out.partials) store_quad(out, totals[turn], row, col);
    }
  }
};
