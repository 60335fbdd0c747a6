"""The ways to cut a product into tiles, and to share them among blocks."""

from typing import Any, NamedTuple

from cuda_journal.gpu.card import Card
from cuda_journal.gpu.views import ceil_div
from cuda_journal.ops.matmul.matrix import CACHE_LINE, ELEMENT_BYTES

BK = 64
LINE_BYTES = BK * ELEMENT_BYTES
MOST_STAGES = 16
LARGEST_CLUSTER = 8
MOST_AT_ONCE = 16  # partial sums that a thread of reduce_splits.cu loads together


class Machine(NamedTuple):
    """A cluster must lie within one group of SMs, so most sizes of cluster leave some SMs idle."""

    card: Card
    clusters: tuple[int, ...]  # how many run at once, if each has 1, 2, … LARGEST_CLUSTER blocks


class Side(NamedTuple):
    """What matters about A, or about B: M or N, and how it lies in memory."""

    size: int
    k_major: bool = True
    alignment: int = CACHE_LINE  # of its rows


class Tiling(NamedTuple):
    kernel: str  # the .cu file's stem
    bm: int
    bn: int
    stages: int
    cluster_m: int = 1
    cluster_n: int = 1
    cluster_k: int = 1  # this many blocks share a tile's k, and add up their sums in shared memory
    parts: int = 1  # at most this many such groups share it, and a second kernel adds up theirs
    swapped: bool = False  # bm runs along N, and bn along M
    inward: bool = True  # an edge tile moves back inside the matrix, and overlaps its neighbour
    band: int = 0  # rows of clusters that are swept together; 0 leaves it to order.py

    @property
    def cluster(self) -> int:
        return self.cluster_m * self.cluster_n * self.cluster_k

    @property
    def threads(self) -> int:
        consumers = 256 if self.bm == 256 else 2 * self.bm
        return {"turing": 256, "ampere": 128, "hopper": consumers + 128}[self.kernel]

    def shared_bytes(self, b_k_major: bool, split: bool) -> int:
        """On Hopper, the size of `Shared`. `b_k_major` is about the kernel's B, after any swap."""
        if self.kernel != "hopper":
            return self.stages * (self.bm + self.bn) * LINE_BYTES
        ring = self.stages * (self.bm + (self.bn if b_k_major else 64 * ceil_div(self.bn, 64))) * LINE_BYTES
        buffers = 1 if self.bm == 192 or self.bn <= 64 else 2
        slabs = self.bm * buffers * min(self.bn, 64) * ELEMENT_BYTES
        partial = 4 * (self.bn * (self.bm + 4) if self.swapped else self.bm * (self.bn | 8))
        return (max(ring, slabs, partial) if split else ring + slabs) + 16 * self.stages

    def clusters(self, m: int, n: int) -> int:
        """That cover an m x n matrix once."""
        down, across = grid(self, n, m) if self.swapped else grid(self, m, n)
        return int(down * across)

    def steps_per_split(self, k: int) -> int:
        return ceil_div(ceil_div(k, BK), self.cluster_k * self.parts)

    def check(self, k: int) -> None:
        """A block with no steps, or with a sharer that does not exist, would wait for ever."""
        if self.band < 0:
            raise ValueError(f"a band cannot be {self.band} tiles high")
        sharers = sorted((self.cluster_m, self.cluster_n))
        if sharers not in ([1, 1], [1, 2], [1, 4]) or self.cluster > LARGEST_CLUSTER:
            raise ValueError("1, 2 or 4 blocks can share loads, along one side, in a cluster of at most 8")
        if ceil_div(ceil_div(k, BK), self.steps_per_split(k)) % self.cluster_k:
            raise ValueError(f"K = {k} has too few steps for each of {self.cluster_k} blocks to get some")


def grid(t: Any, rows: Any, cols: Any) -> tuple[Any, Any]:
    """The clusters down and across, for a `Tiling` or a table of them. The sizes are after any swap."""
    return ceil_div(rows, t.bm * t.cluster_m), ceil_div(cols, t.bn * t.cluster_n)


def is_gathered(t: Any) -> Any:
    """Whether the sums leave as parts of a split K do, for a `Tiling` or a table of them.

    So do those of a tile too narrow for TMA's stores, or too tall to leave registers for them.
    """
    return (t.cluster_k * t.parts > 1) | ((t.bn < 64) & (t.swapped == 0)) | (t.bm == 256)


def mma_tiling(card: Card, m: int, n: int, k: int) -> Tiling:
    """Sized for the cards with the least shared memory: 64 KiB on Turing, and 99 KiB later."""
    kernel, stages = ("turing", 2) if card.arch < 80 else ("ampere", 3)
    tiling = Tiling(kernel, 64 if m <= 64 else 128, 128, stages)
    # Enough parts to give idle SMs work, if each still gets a few steps.
    return tiling._replace(parts=max(1, min(card.sm_count // tiling.clusters(m, n), k // (4 * BK))))


def hopper_tiling(
    card: Card,
    bm: int,
    bn: int,
    *,
    cluster: tuple[int, int, int] = (1, 1, 1),
    parts: int = 1,
    swapped: bool = False,
    inward: bool = True,
    band: int = 0,
    b_k_major: bool = True,
) -> Tiling:
    """With as many stages as fit."""
    tilings = (
        Tiling("hopper", bm, bn, n, *cluster, parts, swapped, inward, band) for n in range(MOST_STAGES, 0, -1)
    )
    return next(
        tiling
        for tiling in tilings
        if tiling.shared_bytes(b_k_major, is_gathered(tiling)) <= card.shared_bytes
    )
