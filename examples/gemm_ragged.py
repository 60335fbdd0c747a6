# ---
# jupyter:
#   jupytext:
#     text_representation:
#       extension: .py
#       format_name: percent
#       format_version: '1.3'
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Any shape at all
#
# We [caught cuBLAS](gemm_hopper.py) at 4096 × 4096 × 4096, a size that everything divides. Real work is not
# so kind. When a language model reads a prompt, M is the number of tokens in it, and that can be anything.
#
# **What does one more row cost?** We will find four ways in which an awkward size wastes the card, and mend
# each without touching the inner loop. This lesson runs only on Hopper.
#
# Our kernel takes its **tiling** as a setting: the size of a block's tile, and how blocks team up.
# `hopper_tiling` describes one, and `matmul_with` runs it in place of the one that `matmul` would choose.
# Every experiment goes through `compare`, which checks each tiling against float64 and then races them all,
# along with cuBLAS.

# %% tags=["fold"]
from cuda_journal.notebook import bar_chart, claim, line_chart, require, show_source, table, verify

require("sm_90a")

from functools import partial
from math import ceil
from statistics import geometric_mean

import cupy as cp

from cuda_journal.gpu.card import current_card
from cuda_journal.gpu.timing import race
from cuda_journal.notebook.checks import assert_matches
from cuda_journal.ops.matmul import FOLDER, matmul_with
from cuda_journal.ops.matmul.benchmark import operand_sets
from cuda_journal.ops.matmul.tiling import hopper_tiling

card = current_card()


def compare(m, n, k, tilings):
    """Microseconds for each tiling, and for cuBLAS. A tiling of None lets `matmul` choose."""
    sets = operand_sets(m, n, k)  # enough copies that the inputs do not stay in L2
    a, b, out = sets[0]
    exact = (a.astype(float) @ b.astype(float)).get()
    runs = {name: partial(matmul_with, None, tiling=tiling) for name, tiling in tilings.items()}
    for name, run in runs.items():
        out.fill(cp.nan)
        assert_matches(name, run(a, b, out=out), exact, rtol=1e-3, atol=0.05)
    runs["cuBLAS"] = cp.matmul
    calls = {name: [partial(run, a, b, out=out) for a, b, out in sets] for name, run in runs.items()}
    return {name: seconds * 1e6 for name, seconds in race(calls, rounds=3, rest=0.02).items()}


def show(times, alt):
    bar_chart(times, "microseconds (less is better)", peers=["cuBLAS"], alt=alt)


# %% [markdown]
# ## Waves
#
# Start with the tile that won the race, 128 × 256, and with N = 2048, which is eight tiles across. Every 128
# rows of C then make eight tiles, and each SM works on one tile at a time. An H100 has 132 SMs, so 2048 rows,
# or 128 tiles, give nearly all of them one.
#
# > **Guess first.** One more row adds a two-thousandth to the arithmetic. What does it add to the time?

# %% tags=["measure"]
champion = hopper_tiling(card, 128, 256)
n, k = 2048, 4096
full = card.sm_count // 8 * 128  # the most rows that give no SM a second tile

heights = [full // 2, full * 3 // 4, full, full + 1, full * 3 // 2, full * 2]
steps = {m: compare(m, n, k, {"128 × 256": champion}) for m in heights}

# %% tags=["measure", "fold"]
line_chart(
    heights,
    {name: [steps[m][name] for m in heights] for name in steps[full]},
    x_label="rows of C",
    y_label="microseconds",
    alt="Time against rows: a stair for the fixed tile, and nearly a straight line for cuBLAS",
)
jump = steps[full + 1]["128 × 256"] / steps[full]["128 × 256"]
claim(jump > 1.4, f"row number {full + 1} makes our kernel take {jump:.2f} times as long.")

# %% [markdown]
# That row needs eight tiles of its own, and there are not eight SMs to spare. So a few SMs take a second tile
# while all the others watch. The tiles that run together are called a **wave**, and a wave that is nearly
# empty lasts nearly as long as a full one.
#
# ![Four tiles on four SMs take one wave, five take two, and four slightly larger ones take
# one](figures/ragged_waves.svg)
#
# cuBLAS has no such stair, because it has many sizes of tile. We can have them too. A tile takes time in
# proportion to its area, so the cost of a tiling is its waves times its area. That is a count, and needs no
# GPU:


# %%
def cost(m, n, height, width):
    tiles = ceil(m / height) * ceil(n / width)
    return ceil(tiles / card.sm_count) * height * width


# %% [markdown]
# Which tiles can we build? A warpgroup's `wgmma` takes exactly 64 rows, and we give each warpgroup one
# such strip, so with up to three of them the height is 64, 128 or 192. The width is free to be any multiple
# of eight, up to 256. Three warpgroups have the registers for only 200. (`matmul` also has a height of 256,
# in which two warpgroups take two strips each.)
#
# A coarse height and a fine width are the wrong way round for us. N is a size that the model's designer
# chose, and it is round. M is the ragged one, and it meets the coarse side of the tile. But there is a way to
# turn the product over:
#
# > The transpose of `A @ B` is `B.T @ A.T`.
#
# A **swapped** kernel hands B to the tensor cores in A's place, and A in B's. It gets the transpose of each
# tile, and `stmatrix` turns that back on the way out. No matrix is copied, and now it is the *height* that
# moves in steps of eight. Let us take a height a little past the stair, and search both ways round.

# %% tags=["measure"]
m = full + 76
sizes = [(128, fine) for fine in range(64, 257, 8)]
sizes += [(192, fine) for fine in range(64, 201, 8)]
sizes.sort(key=lambda size: -size[0] * size[1])  # among equal costs, the largest tile wins
plain = min(sizes, key=lambda size: cost(m, n, *size))
swapped = min(sizes, key=lambda size: cost(n, m, *size))

tilings = {
    "128 × 256": champion,
    "{} × {}".format(*plain): hopper_tiling(card, *plain),
    "{1} × {0}, swapped".format(*swapped): hopper_tiling(card, *swapped, swapped=True),
}
costs = [cost(m, n, 128, 256), cost(m, n, *plain), cost(n, m, *swapped)]
times = compare(m, n, k, tilings)

# %% tags=["measure", "fold"]
first, *others = (times[name] for name in tilings)
table(
    ["Tile of C", "Useful work", "Predicted gain", "Measured gain"],
    [
        (name, f"{m * n / card.sm_count / c:.0%}", f"{costs[0] / c:.2f}×", f"{first / times[name]:.2f}×")
        for name, c in zip(tilings, costs, strict=True)
    ],
)
claim(
    first > 1.3 * min(others),
    f"a tile that fits is {first / min(others):.2f} times faster, "
    f"and runs at {times['cuBLAS'] / min(others):.2f} times the speed of cuBLAS.",
)

# %% [markdown]
# The count points the right way, but it promises too much. A nearly empty wave is a little quicker than a
# full one, since its few tiles have the memory and the card's power to themselves. And a tile of another
# shape reads more from shared memory for each product. Here the plain tile happened to do about as well as
# the swapped one. Swapping is a second chance to fit, and the first exercise finds where it is needed.
#
# ## Edges
#
# However well we choose, the last row of tiles will usually hang over the edge of the matrix. So far we have
# left that to TMA, which fills the missing lines with zeros.
#
# There is another way. Move the last tile back until it ends at the edge. It then overlaps its neighbour, and
# some rows of C are computed twice and stored twice. That is safe here, because both blocks add the same
# products in the same order, and so store the same bits.
#
# ![The last tile either hangs over the edge and is filled with zeros, or moves back and overlaps its
# neighbour](figures/ragged_edges.svg)
#
# It takes one `min` for each direction. Its first argument is the tile's usual place, and `last_row` and
# `last_col` are where a tile that ends at the edge would start.

# %% tags=["fold"]
show_source(FOLDER / "schedule.cuh", "tile.row = min(", "}")

# %% [markdown]
# To make the edge count, we take M = 264 and narrow tiles. The third row of tiles then holds eight real rows
# and 120 of zeros.
#
# > **Guess first.** Making up zeros reads no memory at all. Moving the tile loads 120 more rows. Which is
# > faster?

# %% tags=["measure"]
times = compare(
    264,
    card.sm_count // 3 * 128,
    4096,
    {
        "hanging over": hopper_tiling(card, 128, 128, inward=False),
        "moved inside": hopper_tiling(card, 128, 128, inward=True),
    },
)

# %% tags=["measure", "fold"]
show(times, "The time with edge tiles hanging over, and moved inside")
gain = times["hanging over"] / times["moved inside"]
claim(gain > 1.05, f"loading real rows is {gain:.2f} times faster than making up zeros.")

# %% [markdown]
# TMA is built to copy, and it takes longer over a line that is not there than over one that is. The edge
# tiles fall behind, and a wave ends only when its slowest tile does. We know of no manual that says so: it
# took a measurement.
#
# ## Sharing K
#
# Now the opposite trouble. With a few tokens and a narrow layer, C is small, although K may be long. Take 256
# × 768, with K = 16384. That is twelve tiles of 128 × 128, so more than a hundred SMs have nothing to do.
#
# Smaller tiles would make more of them. But [a small tile loads more for each product](gemm_cuda_cores.py),
# and that is why we grew ours in the first place. Better to cut the third side. Several blocks take the
# *same* tile, and each sums over its own part of K. This is called **split-K**.
#
# Their partial sums must then be added up. `atomicAdd` could do it, but the blocks would arrive in a
# different order each time, and [floating-point sums depend on their order](reduction.py). So we put the
# blocks in a cluster, where each can read the others' shared memory. Each block leaves its sums there, and
# waits for the rest. Then each takes a slice of the tile, and adds up that slice from all of them.
#
# ![Two blocks each sum half of K for the whole tile, then each adds up one half of the
# tile](figures/ragged_sharing.svg)
#
# In the code, a thread takes four neighbouring sums at each `turn`. The loop over `from` visits the
# `CLUSTER_K` blocks, always in the same order: `member + from * sharers` is each one's rank in the cluster,
# which here is simply `from`. `mine` is a place in this block's sums, and `load_from_block` reads the same
# place in another's. The `min` keeps spare threads inside the slice, and a second loop then stores `totals`.

# %% tags=["fold"]
show_source(FOLDER / "store.cuh", "// A load from another SM")

# %% [markdown]
# The third number of `cluster` says how many blocks share K. We race those against the other cure, tiles so
# small that there are enough of them.
#
# > **Guess first.** Eight blocks to a tile make 96 blocks. So do tiles of 64 × 32. Which wins?

# %% tags=["measure"]
cures = {}
for share in (1, 2, 4, 8):
    cures[f"{share} to a tile"] = hopper_tiling(card, 128, 128, cluster=(1, 1, share))
cures["64 × 32 tiles"] = hopper_tiling(card, 64, 32)
times = compare(256, 768, 16384, cures)

# %% tags=["measure", "fold"]
show(times, "The time with 1, 2, 4 and 8 blocks to a tile, and with small tiles")
gain, lead = (times[name] / times["8 to a tile"] for name in ("1 to a tile", "64 × 32 tiles"))
claim(
    gain > 3 and lead > 1.1,
    f"eight blocks to a tile are {gain:.1f} times faster than one, "
    f"and {lead:.1f} times faster than small tiles.",
)

# %% [markdown]
# Count the lines that a block loads. With the large tile, it is 256 at each of 32 steps. With the small one,
# it is 96 at each of 256 steps, three times as many in all. Eight blocks are still not eight times as fast as
# one, because starting up and adding up take no less time when they are shared.
#
# And the order of the additions really is fixed:

# %%
a, b, _ = operand_sets(256, 768, 16384)[0]
results = [matmul_with(None, a, b, tiling=cures["8 to a tile"]) for _ in range(20)]
verify("twenty runs give the same bits", cp.stack(results), cp.stack(results[:1] * 20))

# %% [markdown]
# ## Neighbours
#
# Sometimes small tiles are the best fit after all, and then their loads are the limit. Take 448 × 3168, with
# K = 11008. Tiles of 64 × 176 cover it exactly, seven down and eighteen across, in a single wave.
#
# We can still choose which block takes which tile. Large products already get theirs in patches, so that
# blocks find their lines in L2. The kernel makes those patches by sweeping **bands**. It goes down
# a column for the height of a band, then on to the next column, and starts the next band when it reaches the
# edge of C. A band of one is plain reading order.
#
# > **Guess first.** All 126 tiles run at once, and each loads the same lines whichever block has it. Can the
# > height of a band matter?

# %% tags=["measure"]
bands = {band: f"bands of {band}" for band in (1, 4, 7)}
times = compare(
    448,
    3168,
    11008,
    {name: hopper_tiling(card, 64, 176, band=b) for b, name in bands.items()},
)

# %% tags=["measure", "fold"]
show(times, "The time with bands of one, four and seven tiles")
gain = times[bands[1]] / min(times[bands[4]], times[bands[7]])
claim(gain > 1.15, f"the same tiles, in a better order, are {gain:.2f} times faster.")

# %% [markdown]
# It can. (Make nothing of cuBLAS's bar: we chose this shape to suit our tile.) The times do not say why, but
# here is the likely reason. The SMs are wired in groups of about sixteen, and a unit on the way to L2, the
# request coalescer, merges their requests. When several SMs of a group want the same line at about the same
# time, L2 reads it once and they all get a copy. That is the saving that multicast gave us, without a
# cluster, but with no promise.
#
# On an H100, blocks with neighbouring numbers usually land in one group. So what counts is how many
# *different* lines sixteen neighbours need. At each step a row of tiles needs 64 lines of A, and a column
# needs 176 of B. We count for the first sixteen blocks.


# %%
def lines_for_neighbours(band, down=7, across=18):
    order = [
        (row, col)
        for top in range(0, down, band)
        for col in range(across)
        for row in range(top, min(top + band, down))
    ]
    rows, cols = map(set, zip(*order[:16], strict=True))
    return len(rows), len(cols), 64 * len(rows) + 176 * len(cols)


table(
    ["Band", "Rows of tiles", "Columns", "Lines"],
    [(b, *lines_for_neighbours(b)) for b in (1, 4, 7)],
)

# %% [markdown]
# A patch needs far fewer lines than a strip, for the reason that a square tile loads less than a thin one.
# It is tiling again, one level up, and for a narrow product without clusters, [`matmul` picks its
# band](../kernels/cuda_journal/ops/matmul/order.py) by a count like this. CUDA does not promise where a block
# will run, so a kernel's speed may lean on this, but its result never should.
#
# ## Let a rule choose
#
# Tile sizes, swapping, clusters and shares of K make thousands of tilings. We could time them all for each
# shape and keep a table, but tomorrow's shape would not be in it. So `matmul` has [a longer version of our
# `cost`](../kernels/cuda_journal/ops/matmul/costs.py). Besides waves and area, it counts the lines loaded,
# the bytes read from memory, and the adding up. Each count has a weight, fitted to timings, and the cheapest
# tiling wins.
#
# A fitted rule must be judged on shapes that it was not fitted to. Here are a few, drawn at random from the
# sizes of real models.

# %% tags=["measure"]
from cuda_journal.ops.matmul.survey import survey

shapes = [(m, n, k) for kind, m, n, k, _ in survey(each=3) if kind in ("batch", "prompt")]
results = [compare(*shape, {"128 × 256": champion, "the rule": None}) for shape in shapes]

# %% tags=["measure", "fold"]
fixed, chosen = ([times["cuBLAS"] / times[name] for times in results] for name in ("128 × 256", "the rule"))
table(
    ["M × N × K", "128 × 256, against cuBLAS", "The rule's choice"],
    [
        (" × ".join(map(str, shape)), f"{before:.2f}×", f"{after:.2f}×")
        for shape, before, after in zip(shapes, fixed, chosen, strict=True)
    ],
)
before, after = geometric_mean(fixed), geometric_mean(chosen)
claim(
    after > 0.95 and after > 1.05 * before,
    f"on average, the one tile runs at {before:.2f} times the speed of cuBLAS, and the rule at {after:.2f}.",
)

# %% [markdown]
# That average is a geometric mean, which suits ratios: twice as fast and half as fast come out even. The
# [benchmarks](../docs/benchmarks.md) have a larger survey, with its losses.
#
# ## What to remember
#
# - Time goes in waves. Count the tiles, divide by the SMs, and round *up*.
# - A transposed product is the same work, so put the ragged side where the tile can follow it.
# - With too few tiles, share K, and add the parts in a fixed order.
# - Give neighbouring blocks a patch of tiles, so that they ask for the same lines.
# - A kernel that wins at one size has won at one size. Judge it on shapes that you did not choose.
#
# ## Try it yourself
#
# 1. With `cost` and N = 4096, find the M between 500 and 1,500 at which swapping should gain the most over
#    the best plain tile. Does `compare` agree?

# %% [markdown] tags=["answer"]
# We search both ways round, as before, for every M. The count is so cheap that a thousand searches take a
# moment.


# %% tags=["answer", "measure"]
def best_tile(m, n):
    return min(sizes, key=lambda size: cost(m, n, *size))


def promise(m):
    return cost(m, 4096, *best_tile(m, 4096)) / cost(4096, m, *best_tile(4096, m))


m = max(range(500, 1501), key=promise)
plain, swapped = best_tile(m, 4096), best_tile(4096, m)
tilings = {
    "plain": hopper_tiling(card, *plain),
    "swapped": hopper_tiling(card, *swapped, swapped=True),
}
times = compare(m, 4096, 4096, tilings)
gain = times["plain"] / times["swapped"]
claim(
    gain > 1,
    f"at M = {m}, a swapped {swapped[1]} × {swapped[0]} should be "
    f"{promise(m):.2f} times faster than a plain {plain[0]} × {plain[1]}. "
    f"It is {gain:.2f} times faster.",
)

# %% [markdown] tags=["answer"]
# On an H100 that M is one more than five tiles of 128, which is the worst place for a coarse side: the sixth
# row of tiles is there for a single row of C.

# %% [markdown]
# 2. In [hacking the GEMM](gemm_hacking.py) we added each tile's squares to a total with `atomicAdd`. What
#    would happen to that total if edge tiles moved inside? (`matmul_with` leaves them where they are when the
#    source is yours.) Try it on one row, with tiles of four, and mend it.

# %% tags=["fold"]
from cuda_journal.notebook import playground

INWARD = r"""
__global__ void add_squares(const float* row, float* total, int n) {
  int usual = 4 * blockIdx.x, start = min(usual, n - 4);
  int col = start + threadIdx.x;
  atomicAdd(total, row[col] * row[col]);
}"""
playground(INWARD, launch="row, total = ones(10), zeros(1)\nadd_squares[3, 4](row, total, 10)")

# %% [markdown] tags=["answer"]
# Storing a number twice is harmless, but adding it twice is not. The overlap is counted by both tiles. So a
# tile that has moved must leave out whatever lies before its usual place. In a matrix, that goes for its rows
# too.

# %% tags=["answer"]
import numpy as np

from cuda_journal import check

mended = INWARD.replace("atomicAdd", "if (col >= usual) atomicAdd")
for label, code in {"moved inside": INWARD, "mended": mended}.items():
    total = np.zeros(1, np.float32)
    assert check(code, 3, 4, np.ones(10, np.float32), total, 10).ok
    print(f"{label}: the squares of ten ones add up to {total[0]:.0f}")

# %% [markdown] tags=["answer"]
# The [checker](../docs/checker-cpp.md) finds no fault in either. Nothing races, and nothing is out of bounds.
# Only a comparison with the right answer, at a size that the tile does not divide, shows the mistake.

# %% [markdown]
# 3. Repeat the last race of **Sharing K** with K = 1024. Predict first: are eight blocks to a tile still
#    worth having?

# %% [markdown] tags=["answer"]
# There are only 16 steps now. Eight blocks take two each, which saves 14 steps, where it saved 224. But
# starting up and adding up cost what they did before.

# %% tags=["answer", "measure"]
times = compare(256, 768, 1024, cures)
table(["Tiling", "Microseconds"], [(name, f"{time:.1f}") for name, time in times.items()])
gain, lead = (times[name] / times["8 to a tile"] for name in ("1 to a tile", "64 × 32 tiles"))
claim(
    gain < 2 and lead < 1.1,
    f"eight blocks to a tile now run at {gain:.2f} times the speed of one, "
    f"and {lead:.2f} times that of small tiles.",
)

# %% [markdown] tags=["answer"]
# Eight blocks are no longer worth having, and the small tiles win. The same C wants a different tiling when
# only K has changed. That is why the rule must look at all three sizes.

# %% [markdown]
# Before you tell anyone that you have beaten cuBLAS, read [honest benchmarks](honest_benchmarks.py).
