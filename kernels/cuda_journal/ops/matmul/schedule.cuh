// Which tiles, and which steps of k, each block of hopper.cu takes.
#pragma once
#include "../include/ptx_cluster.cuh"
#include "../include/tiles.cuh"

// What the launcher chose for this shape. Packed by launches.py.
//
// A cluster is cluster_m tiles down or cluster_n tiles across, whose blocks share their loads,
// and CLUSTER_K such groups, which share the steps of k.
struct Plan {
  int cluster_m, cluster_n;
  int band;                // rows of clusters that are swept together
  int last_row, last_col;  // a tile that would start further on moves back to here
  int a_box, b_box;        // the lines that one TMA copy fetches
  int stage_bytes;         // what arrives in a block at each step
  int starts_next_late;    // see order.py
};

struct Schedule {
  const Plan& plan;
  int sharers, member, group;  // this block is one member of one of its cluster's groups
  int steps_per_split, index, clusters;
  TileOrder<BM, BN> order;

  __device__ Schedule(const Plan& plan, int M, int N, int K, int steps_per_split)
      : plan(plan),
        sharers(plan.cluster_m * plan.cluster_n),
        member(blockIdx.x & (sharers - 1)),
        group(blockIdx.x / sharers % CLUSTER_K),
        steps_per_split(steps_per_split),
        index(cluster_index() - cluster_count()),
        clusters(cluster_count()),
        order(ceil_div(M, plan.cluster_m), ceil_div(N, plan.cluster_n), K,
              steps_per_split * CLUSTER_K, plan.band) {}

  // The rank in the cluster of this group's first block.
  __device__ int first_sharer() const {
    return group * sharers;
  }

  // Gives the next tile its steps, but not yet its place.
  __device__ bool next(Tile& tile) {
    index += clusters;
    if (index >= order.count()) return false;
    tile = order[index];
    tile.first_step += group * steps_per_split;
    tile.steps = SPLIT_K ? min(steps_per_split, tile.steps - group * steps_per_split) : order.steps;
    return true;
  }

  // This takes several divisions, so a consumer calls it once the tensor cores have work.
  // TMA is slower to make up zeros than to load, so an edge tile moves back inside the matrix.
  // It then overlaps its neighbour, and both store the same bits.
  __device__ void place(Tile& tile) const {
    int late_index = index;
    asm volatile("" : "+r"(late_index));  // or the compiler would do the work at once, in `next`
    Tile corner = order[late_index];
    int down = member & (plan.cluster_m - 1), across = member & (plan.cluster_n - 1);
    tile.row = min(corner.row * plan.cluster_m + down * BM, plan.last_row);
    tile.col = min(corner.col * plan.cluster_n + across * BN, plan.last_col);
  }
};
