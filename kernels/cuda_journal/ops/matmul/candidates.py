"""Every tiling that the Hopper kernel could use for a shape."""

import itertools
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from cuda_journal.gpu.card import Card
from cuda_journal.ops.matmul.tiling import (
    BK,
    LARGEST_CLUSTER,
    Machine,
    Side,
    Tiling,
    grid,
    hopper_tiling,
    is_gathered,
)


class Candidates(NamedTuple):
    """`Tiling`'s fields as columns of a table, so that NumPy can weigh thousands at once."""

    bm: Any
    bn: Any
    cluster_m: Any
    cluster_n: Any
    cluster_k: Any
    parts: Any
    swapped: Any

    @property
    def cluster(self) -> Any:
        return self.cluster_m * self.cluster_n * self.cluster_k

    def sides(self, a: Side, b: Side) -> tuple[Side, Side]:
        """The kernel's A and B, after any swap."""
        pairs = list(zip(a, b, strict=True))
        rows: list[Any] = [np.where(self.swapped, y, x) for x, y in pairs]
        cols: list[Any] = [np.where(self.swapped, x, y) for x, y in pairs]
        return Side(*rows), Side(*cols)

    def tiling(self, index: int, card: Card, a: Side, b: Side) -> Tiling:
        bm, bn, down, across, groups, parts, swapped = (int(column[index]) for column in self)
        cluster, b_k_major = (down, across, groups), (a if swapped else b).k_major
        return hopper_tiling(
            card, bm, bn, cluster=cluster, parts=parts, swapped=bool(swapped), b_k_major=b_k_major
        )


def candidates(machine: Machine, a: Side, b: Side, k: int, plain: bool) -> Candidates:
    """Those that can run, less those that split K although they already fill the card."""
    t, steps = _every_tiling(), ceil(k, BK)
    rows, cols = t.sides(a, b)
    clusters = np.multiply(*grid(t, rows.size, cols.size))
    room = np.array(machine.clusters)[t.cluster - 1]
    # A tiling with parts gets as many as fill the card, if each block keeps a few steps.
    parts = np.minimum(room // clusters, steps // (4 * t.cluster_k))
    usable = (room > 0) & ((t.parts == 1) | (parts > 1))
    t = t._replace(parts=np.where(usable & (t.parts > 1), parts, 1))
    splits = t.cluster_k * t.parts
    usable &= ceil(steps, ceil(steps, splits)) == splits  # no block is left without a step
    usable &= (rows.size > t.bm * (t.cluster_m // 2)) & (cols.size > t.bn * (t.cluster_n // 2))
    usable &= ~is_gathered(t) | (clusters <= 2 * room)
    # A B that is not K-major comes in whole slabs, for which the widest tiles have no room.
    usable &= (cols.k_major != 0) | ((t.bn % 16 == 0) & ((t.bn <= 192) | (t.bm < 192)))
    if plain:
        usable &= ~is_gathered(t) & (t.swapped == 0)
    return Candidates(*(column[usable] for column in t))


def ceil(a: Any, b: Any) -> Any:
    return -(-a // b)


@cache
def _every_tiling() -> Candidates:
    sharers = ((1, 1), (2, 1), (1, 2), (4, 1), (1, 4))
    rows = [
        (bm, bn, down, across, groups, parts, swapped)
        for bm, bn, (down, across), groups, parts, swapped in itertools.product(
            (128, 64, 192, 256), range(16, 257, 8), sharers, (1, 2, 3, 4, 6, 8), (1, 2), (0, 1)
        )
        if down * across * groups <= LARGEST_CLUSTER
        and (bn <= 200 or bm < 192)
        and (112 <= bn <= 192 or bm < 256)
        and (bn >= 64 or (bn % 16 == 0 if swapped else bm < 192))
        if parts == 1 or (groups <= 2 and down * across <= 2)
    ]
    return Candidates(*np.array(rows).T.copy())
