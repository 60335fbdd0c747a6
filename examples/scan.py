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
# # Scan
#
# A **scan**, or prefix sum, replaces each number by the total so far. There are two kinds, and the
# **inclusive** one is NumPy's `cumsum`:
#
# ```text
# input      3  1  4  1  5  9  2  6
# inclusive  3  4  8  9 14 23 25 31
# exclusive  0  3  4  8  9 14 23 25
# ```
#
# The **exclusive** kind leaves out the element itself, and it answers a question that parallel programs ask
# all the time: *where does my output go?* If the first thread has 3 results to write, the second 1 and the
# third 4, they should start at 0, 3 and 4. Filtering, sorting and building sparse matrices all rest on this.
#
# A scan looks hopelessly serial, since the last output depends on every input. Yet it reads each number once
# and writes each once, like a copy. **Can a running total be as fast as a copy?**
#
# ## The speed to beat
#
# We credit every kernel with the eight bytes per element that a scan *must* move. One that moves more than
# that will show up as slower. As before, a folded `climb` checks each one on awkward sizes and then times it.

# %% tags=["fold"]
from cuda_journal.notebook import (
    bar_chart,
    claim,
    duration,
    playground,
    require,
    say,
    show_changes,
    show_source,
    table,
    verify,
)

require("gpu")

import cupy as cp
import numpy as np

from cuda_journal.gpu.card import current_card
from cuda_journal.gpu.timing import gpu_seconds
from cuda_journal.notebook.show.charts import number
from cuda_journal.ops.scan import FOLDER, LADDER, THREADS, TILE, blank_board, tile_kernel

x = cp.random.default_rng(0).random(2**28 if current_card().memory_bytes > 12e9 else 2**26, cp.float32)
speeds = {}


def measure(name, run):
    speeds[name] = 2 * x.nbytes / gpu_seconds(lambda: run(x), rounds=3) / 1e9
    say(f"{name}: **{number(speeds[name])} GB/s**, {speeds[name] / speeds['a plain copy']:.0%} of a copy.")


def climb(name, run):
    for n in (1, 33, TILE + 1, 5_000_003):
        values = np.random.default_rng(n).integers(1, 4, n)  # floats add small whole numbers exactly
        result = run(cp.asarray(values.astype(np.float32)))
        np.testing.assert_array_equal(result.get(), values.cumsum(), f"{name} is wrong")
    measure(name, run)


# %% tags=["measure"]
measure("a plain copy", lambda x: cp.copyto(cp.empty_like(x), x))
climb("CuPy", cp.cumsum)

# %% [markdown]
# ## Rung 1: doubling
#
# Let every element add the one just before it, all at the same time. Each now holds the sum of two inputs.
# Next, let each add the one *two* places before it: now it holds the sum of four. The reach doubles at every
# step, so a thousand elements need only ten steps. In the picture, green cells already hold their final
# totals.
#
# ![Eight numbers are scanned in three steps, which reach one, two and four places](figures/scan_doubling.svg)

# %% tags=["fold"]
show_source(LADDER / "doubling.cu")

# %% [markdown]
# Each step is a launch. It must write to a second array, or a thread could overwrite a number that another
# has yet to read.

# %%
from cuda_journal.gpu.kernel import Kernel

step = Kernel(LADDER / "doubling.cu")


def doubling(x):
    reach = 1
    while reach < x.size:
        out = cp.empty_like(x)
        step[(x.size + 255) // 256, 256](x, out, reach, x.size)
        x, reach = out, 2 * reach
    return x


# %% [markdown]
# > **Guess first.** Our array needs 28 steps (26 on a small card), and each moves at least as many bytes as a
# > copy. What share of a copy's speed can we expect?

# %% tags=["measure"]
climb("doubling", doubling)

# %% tags=["measure", "fold"]
steps, penalty = x.size.bit_length() - 1, speeds["a plain copy"] / speeds["doubling"]
claim(0.9 * steps < penalty < 2.5 * steps, f"the {steps} steps take as long as {penalty:.0f} copies.")

# %% [markdown]
# The serial loop makes one addition per element, and this makes one per element *per step*. We bought
# parallelism with extra work, and paid for it in the dearest currency, trips to global memory.
#
# ## Rung 2: scan tiles, then join them
#
# Doubling is a fine method where steps are cheap. Among the 32 lanes of a warp it takes five
# [shuffles](reduction.py), and no memory at all. `__shfl_up_sync` reads from the lane that is `reach` places
# lower. As before, `Value` is `float`, and `ALL_LANES` is our name for `0xffffffff`.

# %% tags=["fold"]
show_source(FOLDER / "tile.cuh", "Value warp_scan(")

# %% [markdown]
# To go beyond a warp we need one more idea, which we will use at every scale. **Scan the pieces separately.
# Scan their totals. Then add to each piece the total of those before it.**
#
# ![Three pieces are scanned, then their totals, and each adds the total before it](figures/scan_pieces.svg)
#
# A thread scans four neighbouring numbers with a plain loop, and `warp_scan` joins the threads. A warp does
# that several times over, and then the warps are joined through shared memory. In this way a block scans a
# **tile** of thousands of numbers while they sit in its registers. The details are in
# [tile.cuh](../kernels/cuda_journal/ops/scan/tile.cuh), but we need only its three functions:
#
# - `load_tile` gives each thread its `Share` of a tile, with vector loads;
# - `scan_tile` scans the tile, and returns its total;
# - `store_tile` adds a starting value to every element, and writes the tile out.
#
# The same idea then joins the tiles. One kernel scans each, and a second adds the starting values.

# %% tags=["fold"]
show_source(LADDER / "two_passes.cu")

# %% [markdown]
# Between the two we must scan the tiles' totals. That is the same problem, thousands of times smaller, so the
# function calls itself. (`tile_kernel` is `Kernel` with the tile's size filled in.)

# %%
scan_tiles = tile_kernel("ladder/two_passes.cu", "scan_tiles")
add_starts = tile_kernel("ladder/two_passes.cu", "add_starts")


def tiles_in(x):
    return (x.size + TILE - 1) // TILE


def two_passes(x):
    out, totals = cp.empty_like(x), cp.empty(tiles_in(x), cp.float32)
    scan_tiles[totals.size, THREADS](x, out, totals, x.size)
    if totals.size > 1:
        add_starts[totals.size, THREADS](out, two_passes(totals), x.size)
    return out


print(f"a tile is {TILE:,} elements, held by {THREADS} threads")

# %% [markdown]
# > **Guess first.** Count how often each element is read and written. What share of a copy is the limit now?

# %% tags=["measure"]
climb("two passes", two_passes)

# %% tags=["measure", "fold"]
share = speeds["two passes"] / speeds["a plain copy"]
claim(
    0.38 < share < 0.56, f"two reads and two writes allow half the speed of a copy, and we get {share:.0%}."
)

# %% [markdown]
# No tuning can mend that. The kernels are already as fast as memory, and there are two of them. To do better,
# a block must learn its starting value *while its tile is still in registers*.
#
# ## Rung 3: pass the total along
#
# So blocks must wait for each other during a launch, which we have never let them do. We give them a notice
# board in global memory, with a blank note for each tile. A block scans its tile, waits until the previous
# tile's note shows a running total, and posts its own. A note `says` two things: its `kind`, such as `BLANK`
# or `RUNNING_TOTAL`, and a `value`. The board keeps it as one 64-bit `Word`.

# %% tags=["fold"]
show_source(LADDER / "chain.cu", 'extern "C"')

# %% [markdown]
# Waiting for another block is dangerous, in three ways, and
# [notes.cuh](../kernels/cuda_journal/ops/scan/notes.cuh) deals with each.
#
# - **The other block may not have started.** CUDA does not promise to start blocks in order. If the SMs
#   filled up with blocks that wait for one that has no room to start, they would wait for ever. So a block
#   does not take its tile from `blockIdx.x`. It draws a **ticket** from an atomic counter, as at a bakery.
#   Whoever holds an earlier ticket is already running.
# - **The compiler may look only once.** It assumes that memory does not change behind a thread's back. The
#   word `volatile` tells it otherwise, so that each look really goes to the board.
# - **A note may be seen half written.** Two separate stores, a value and a "ready" flag, can become visible
#   in either order. We pack both into one 8-byte word, which is written in one piece.
#
# Here is the wait itself. Each note has a row of the board to itself, `ROW_WORDS` words long. The first row
# holds the ticket counter, so a tile's note is one row further on. The loop gives up after some millions of
# looks, and `__trap` then ends the kernel with an error, so that a bug cannot freeze the card.

# %% tags=["fold"]
show_source(FOLDER / "notes.cuh", "Note wait_for(")

# %% [markdown]
# > **Guess first.** Each element is now read once and written once. Have we caught up with the copy?

# %%
chain_kernel = tile_kernel("ladder/chain.cu")


def chain(x):
    out, board = cp.empty_like(x), blank_board(tiles_in(x))
    chain_kernel[tiles_in(x), THREADS](x, out, board, x.size)
    return out


# %% tags=["measure"]
climb("chain", chain)

# %% tags=["measure", "fold"]
per_link = 2 * x.nbytes / (1e9 * speeds["chain"]) / tiles_in(x)
claim(
    speeds["chain"] < 0.6 * speeds["two passes"],
    f"half the traffic, and {speeds['two passes'] / speeds['chain']:.1f} times slower. That comes to "
    f"{duration(per_link)} for each of the {tiles_in(x):,} tiles.",
)

# %% [markdown]
# Counting bytes has failed us, because bandwidth is no longer the limit. The running total visits the tiles
# one after another, and every hand-over is a write to global memory and a read back. That time per tile is
# *latency*, paid tens of thousands of times in a row. We have built the serial loop again.
#
# ## Rung 4: look back
#
# A block need not wait for the running total to reach it. It could add up the earlier tiles' *own* totals,
# and those are known early, because they depend on nobody. So let each block post twice:
#
# 1. its **own total**, as soon as it has scanned its tile;
# 2. its **running total**, which includes all the tiles before it, as soon as it knows that.
#
# In between, it looks back along the board. It adds up own totals until it meets a running total, which
# stands for everything earlier, and there it stops.
#
# ![Tile 5 adds the own totals of tiles 4 and 3 to the running total of tile 2](figures/scan_look_back.svg)
#
# Neighbouring blocks repeat a few of each other's additions, and in return the chain is broken. This is
# **decoupled look-back**. A warp does the looking, with a lane for each of 32 notes: lane 0 takes the
# nearest. The loop has no test, like `while True`, and goes back 32 tiles at a time until it returns. Before
# the first tile, it pretends to find a running total of zero.

# %% tags=["fold"]
show_source(FOLDER / "look_back.cu", "Value look_back(")

# %% [markdown]
# `__ballot_sync` is a vote: it gives every lane a 32-bit number, with a bit set for each lane whose condition
# is true. `__ffs` finds the first set bit, counting from 1, and so the nearest running total. The sum up to
# that lane is what we need, and `__shfl_sync` hands it to everyone. In the kernel, only the middle changes:

# %% tags=["fold"]
show_source(FOLDER / "look_back.cu", "__shared__ Value start", "store_tile")

# %% [markdown]
# This is the kernel behind the journal's `scan` function. Only an array that fits easily in the cache goes
# another way, since [reading it twice](../kernels/cuda_journal/ops/scan/totals_first.cu) then costs less than
# waiting.

# %% tags=["measure"]
from cuda_journal.ops import scan

climb("look-back", scan)

# %% tags=["measure", "fold"]
peers = ["CuPy", "a plain copy"]
bar_chart(
    {name: speeds[name] for name in sorted(speeds, key=peers.__contains__)},
    "GB/s",
    peers=peers,
    alt="The speed of each scan, beside CuPy's and a plain copy",
)
share = speeds["look-back"] / speeds["a plain copy"]
claim(
    share > 0.75 and speeds["look-back"] > 1.1 * speeds["CuPy"],
    f"the look-back reaches {share:.0%} of the speed of a copy, and "
    f"{speeds['look-back'] / speeds['CuPy']:.1f} times that of CuPy.",
)

# %% [markdown]
# So yes, very nearly. A block still waits a little, but while it does, the SM's other blocks keep the memory
# busy. CuPy uses a look-back too, from NVIDIA's CUB library, but it first copies the input and then scans the
# copy, which doubles its traffic. PyTorch skips that step, and is the harder rival. The
# [benchmarks](../docs/benchmarks.md) race both.
#
# There is a price. How far a block looks back depends on timing, so the additions are grouped differently on
# each run, and the last bits of a float scan [can vary](reduction.py). Integer scans are exact.
#
# ## Putting it to work
#
# Let us keep only the numbers above 0.9, in their order: NumPy's `x[x > 0.9]`, known as **compaction**. Mark
# each keeper with a 1. The exclusive scan of the marks counts the keepers before each one, and that is its
# place in the output.

# %%
place = Kernel(r"""
extern "C" __global__ void place(const float* x, const int* keep, const int* places, float* out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n && keep[i]) out[places[i]] = x[i];
}""")

values = np.random.default_rng(0).random(1_000_003, np.float32)
keep = cp.asarray((values > 0.9).astype(np.int32))
places = scan(keep, exclusive=True)
kept = cp.empty(places[-1].item() + keep[-1].item(), cp.float32)
place[(values.size + 255) // 256, 256](cp.asarray(values), keep, places, kept, values.size)
verify(f"{kept.size:,} numbers kept, in order", kept, values[values > 0.9])

# %% [markdown]
# ## What to remember
#
# - An exclusive scan of sizes tells each thread where its output goes.
# - Scan the pieces, scan their totals, add them back. It works for threads, warps and blocks alike.
# - Count the passes over global memory. Reading and writing everything twice cannot beat half a copy.
# - Count the waits that come one after another, too. A chain of them costs latency, whatever the bandwidth.
# - A block may wait only for one that is known to be running. Bound the wait anyway.

# %% [markdown]
# ## Try it yourself
#
# With no GPU, solve the puzzles [scan](../docs/puzzles/scan.md) and
# [compaction](../docs/puzzles/compaction.md).
#
# 1. Rung 2 writes every element twice. Let its first kernel store only the totals, and its second load `x`,
#    scan the tile and store it with the right start. Predict the speed from the bytes, and then measure it.
#    Compile your text with `Kernel(Source(text, folder=FOLDER), name)`, so that it finds `tile.cuh`. `Source`
#    is in `cuda_journal.gpu.compiler`.

# %% [markdown] tags=["answer"]
# Two reads and one write are 12 bytes for each element, where a copy moves 8. So we expect two thirds of a
# copy's speed. Every tile is scanned twice, but that happens in registers, and costs less than storing it.

# %% tags=["answer", "measure"]
from cuda_journal.gpu.compiler import Source

text = r"""
#include "tile.cuh"

extern "C" __global__ void sum_tiles(const float* x, float* totals, long long n) {
  Share share = load_tile(x, blockIdx.x, n);
  float total = scan_tile(share);
  if (threadIdx.x == 0) totals[blockIdx.x] = total;
}

extern "C" __global__ void finish(const float* x, float* out, const float* running_totals, long long n) {
  Share share = load_tile(x, blockIdx.x, n);
  scan_tile(share);
  store_tile(share, blockIdx.x == 0 ? 0 : running_totals[blockIdx.x - 1], out, blockIdx.x, n);
}"""
sum_tiles, finish = (Kernel(Source(text, folder=FOLDER), name) for name in ("sum_tiles", "finish"))


def totals_first(x):
    out, totals = cp.empty_like(x), cp.empty(tiles_in(x), cp.float32)
    sum_tiles[totals.size, THREADS](x, totals, x.size)
    finish[totals.size, THREADS](x, out, two_passes(totals), x.size)
    return out


climb("totals first", totals_first)
share = speeds["totals first"] / speeds["a plain copy"]
claim(0.55 < share < 0.76, f"the bytes allow about two thirds of a copy's speed, and we get {share:.0%}.")

# %% [markdown]
# 2. Run `scan` several times on the same large array of floats, and count the elements that differ. Do the
#    same with `two_passes`, and with your answer to the first exercise. Which would you choose for an
#    experiment that must be repeatable?

# %% tags=["answer", "measure"]
sample = x[: 2**23]
changed, rows = {}, []
for name, run in {"look-back": scan, "two passes": two_passes, "totals first": totals_first}.items():
    runs = np.array([run(sample).get()[::101] for _ in range(4)])  # every 101st element will do
    first, later = runs[0], runs[1:]
    changed[name] = np.mean(later != first)
    rows.append((name, f"{changed[name]:.1%}", f"{np.abs(later / first - 1).max():.1e}"))

table(["Scan", "Elements that changed", "Largest relative change"], rows)
claim(
    changed["look-back"] > 0 and changed["two passes"] == changed["totals first"] == 0,
    "only the look-back changes from run to run.",
)

# %% [markdown] tags=["answer"]
# In the other two, the size of the array alone decides which numbers are added to which. In the look-back, so
# does the moment at which each note is posted. Its answers are no less right, but a change in the last bit
# can tip a later comparison, and from there two runs may part for good. If that matters, take the totals
# first: it is the faster of the two that repeat.

# %% [markdown]
# 3. A fading total, `y[i] = fade * y[i - 1] + x[i]`, smooths a signal, or adds up discounted rewards. It
#    looks even more serial than a running total. Change `warp_scan` so that a warp computes it for 32
#    numbers, still in five shuffles.

# %% tags=["fold"]
running = r"""
extern "C" __global__ void fading_total(const float* x, float* y, float fade) {
  int lane = threadIdx.x;
  float mine = x[lane];
  for (int reach = 1; reach < 32; reach *= 2) {
    float earlier = __shfl_up_sync(0xffffffff, mine, reach);
    if (lane >= reach) mine += earlier;
  }
  y[lane] = mine;
}"""
playground(
    running,
    launch="""
    x = ones(32)
    y = zeros(32)
    fading_total[1, 32](x, y, 0.5)  # y should be 1, 1.5, 1.75, 1.875 and so on""",
)

# %% [markdown] tags=["answer"]
# Whatever comes from `reach` places back has faded `reach` times on the way, so it must be multiplied by
# `fade` to the power of `reach`. The reach doubles at each step, so the factor is squared.

# %% tags=["answer"]
import cuda_journal

fading = running.replace("mine += earlier;", "mine += fade * earlier;\n    fade *= fade;")
show_changes(running, fading)

signal, smooth = np.random.default_rng(0).random(32, np.float32), np.full(32, np.nan, np.float32)
expected = signal.astype(float)
for i in range(1, 32):
    expected[i] += 0.9 * expected[i - 1]

print(cuda_journal.check(fading, 1, 32, signal, smooth, 0.9))
verify("the fading total", smooth, expected, rtol=1e-5)

# %% [markdown] tags=["answer"]
# A scan does not need addition. It needs only that two neighbouring stretches can be summed up separately and
# then joined, so that the grouping does not matter. Here a stretch is summed up by two numbers: what it adds,
# and how much it fades whatever came before.

# %% [markdown]
# Doubling is from Hillis and Steele's *Data Parallel Algorithms*. The last rung is from Duane Merrill and
# Michael Garland's *Single-pass Parallel Prefix Scan with Decoupled Look-back*.
#
# Compaction gave each thread a place of its own to write. Next, in [histogram](histogram.py), thousands want
# the same one.
