"""Chooses a tiling, by estimating what each would cost. It knows no shape by name."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from cuda_journal.ops.matmul.candidates import Candidates, candidates, ceil
from cuda_journal.ops.matmul.matrix import CACHE_LINE, ELEMENT_BYTES
from cuda_journal.ops.matmul.order import NEIGHBOURS, band_height, patch_lines, starts_next_late
from cuda_journal.ops.matmul.tiling import (
    BK,
    LINE_BYTES,
    MOST_AT_ONCE,
    MOST_STAGES,
    Machine,
    Side,
    Tiling,
    grid,
    is_gathered,
    mma_tiling,
)


class Weights(NamedTuple):
    """Cycles for each unit of each kind of work. benchmarks/fit_matmul_costs.py fits them, on an H100."""

    # What can hold up one step of k
    copy: float = 101  # a TMA instruction
    overhang: float = 15.2  # a box with lines beyond the matrix
    line: float = 1.66  # a line that arrives, whoever asked for it
    l2: float = 0.0229  # a request that reaches L2, from any block
    shared: float = 0.774  # a line into or out of shared memory
    latency: float = 1830  # of a load, which the ring's other stages hide
    step_overlap: float = 10.3  # see `_slowest`
    # The requests that reach L2, for each line that a block asks for. order.py says why some merge.
    unmerged: float = 0.364  # the share of those that could merge, but do not
    scattered: float = 0.413  # the same, where blocks start early
    drifted: float = 0.399  # and where each has several tiles
    memory_bound: float = 2.03  # where memory takes this many times as long as the tensor cores,
    in_step: float = 1.03  # blocks wait for it in step, and `unmerged` falls with this power
    clustered: float = 0.851  # clusters are dealt out among the GPCs in turn, so few of theirs merge
    paired_down: float = 1.16  # times this, for clusters two tiles high
    misaligned: float = 0.894  # more, for a line that spans two of the cache's
    misaligned_in_cluster: float = 0.47
    # A busy card lowers its clock, so all work costs a little, even where it holds nothing up
    request_power: float = 0.41
    tall_power: float = 0.0253  # a product, in a tile of more than 128 rows
    # Memory
    byte: float = 0.000477
    few_readers: float = 0.0779  # a few SMs cannot draw its full speed
    reread: float = 0.292  # the share of an operand that is fetched twice
    cluster_reread: float = 0.765
    memory_overlap: float = 3.81
    # The end of a tile
    tile: float = 361
    slab: float = 1.08  # a row of a slab that leaves while the next tile is summed
    misaligned_slab: float = 0.851  # and the share more if it starts mid-way in a cache line
    store: float = 0.0636  # an element of the last tile, whose store nothing hides
    gather_start: float = 480
    gather: float = 0.19  # a partial sum
    misaligned_gather: float = 0.0402  # and more if its rows start mid-way in a cache line
    remote: float = 0.139  # and more if another block has it
    second_kernel: float = 533
    loads: float = 1680  # each time that it waits for them
    part: float = 143  # each, however small
    partial: float = 0.00341  # a partial sum in global memory
    # The start of the kernel
    start: float = 2200
    late_start: float = 146
    fill: float = 4.56  # a line of the first step
    cluster_start: float = 195
    crowd: float = 1740  # every SM starting at once


FITTED = Weights()


@lru_cache(maxsize=4096)
def choose_tiling(machine: Machine, a: Side, b: Side, k: int, plain: bool) -> Tiling:
    if not machine.card.is_hopper:
        tiling = mma_tiling(machine.card, a.size, b.size, k)
        return tiling._replace(parts=1) if plain else tiling
    table = candidates(machine, a, b, k, plain)
    return table.tiling(int(np.argmin(cycles(machine, table, a, b, k))), machine.card, a, b)


def cycles(machine: Machine, t: Candidates, a: Side, b: Side, k: int, w: Weights = FITTED) -> Any:
    """For each candidate, how long the whole product would take."""
    rows, cols = t.sides(a, b)
    down, across = grid(t, rows.size, cols.size)
    clusters = down * across * t.parts
    waves = ceil(clusters, np.array(machine.clusters)[t.cluster - 1])
    steps = waves * ceil(ceil(k, BK), t.cluster_k * t.parts)
    busy = clusters * t.cluster / waves  # SMs, on average
    load = busy / machine.card.sm_count
    is_late = starts_next_late(machine.card, t, rows.size, cols.size, k)

    # L2 has two halves, so an operand that several clusters read is soon in both.
    reread = np.where(t.cluster > 1, w.cluster_reread, w.reread)
    fetched = sum(
        side.size * (1 + reread * (1 - 0.5 ** (readers - 1)))
        for side, readers in ((rows, across), (cols, down))
    )
    memory = w.byte * ELEMENT_BYTES * k * fetched * (1 + w.few_readers / load)

    unmerged = np.select([waves > 1, is_late | (t.parts > 1)], [w.drifted, w.unmerged], w.scattered)
    unmerged *= np.minimum(1, w.memory_bound * steps * t.bm * t.bn / 32 / memory) ** w.in_step
    reaching = _reaching_l2(machine, t, rows, cols, unmerged, w)
    work = steps * _step(machine, t, rows, cols, busy, reaching, w) + _slabs(t, waves, w)

    start = w.start + w.fill * (_lines(rows, t.bm, t.cluster_n) + _lines(cols, t.bn, t.cluster_m))
    start += w.cluster_start * (t.cluster > 1) + w.late_start * is_late + w.crowd * load
    return start + _slowest(w.memory_overlap, work, memory) + _end(t, waves, a.size * b.size, w)


def _reaching_l2(machine: Machine, t: Candidates, rows: Side, cols: Side, unmerged: Any, w: Weights) -> Any:
    """The share of a block's requests that do."""
    tile = np.minimum(t.bm, rows.size), np.minimum(t.bn, cols.size)
    band = band_height(machine.card, t, rows.size, cols.size)
    distinct = patch_lines(*tile, *grid(t, rows.size, cols.size), band) / sum(tile)
    clustered = w.clustered * np.where(t.cluster_m == 2, w.paired_down, 1)
    return np.where(t.cluster > 1, clustered, distinct + unmerged * (1 - distinct))


def _slabs(t: Candidates, waves: Any, w: Weights) -> Any:
    """The cycles that go on storing tiles while others are summed."""
    misaligned = np.where(t.swapped, 0, np.sign(t.bn % 64) + np.sign(t.bn % 16))
    each = w.slab * t.bm * ceil(t.bn, 64) * (1 + w.misaligned_slab * misaligned)
    return np.where(is_gathered(t) | (waves == 1), 0, waves * each)


def _end(t: Candidates, waves: Any, elements: Any, w: Weights) -> Any:
    """The cycles in which nothing is multiplied, because sums are on their way to the elements of C."""
    area = t.bm * t.bn
    misaligned = (t.swapped == 0) & (t.bn % 32 > 0)
    each = w.gather + w.misaligned_gather * misaligned + w.remote * (1 - 1 / t.cluster_k)
    gathering = w.gather_start + area * each
    end = np.where(is_gathered(t), waves * gathering + (waves - 1) * w.start, waves * w.tile + area * w.store)
    adding = w.loads * ceil(t.parts, MOST_AT_ONCE) + t.parts * (w.part + w.partial * elements)
    return end + np.where(t.parts > 1, w.second_kernel + adding, 0)


def _step(
    machine: Machine, t: Candidates, rows: Side, cols: Side, busy: Any, reaching: Any, w: Weights
) -> Any:
    """The cycles that a block needs for one step of k, if this share of its requests is reaching L2."""
    lines, requests, copies, overhangs = np.zeros((4, len(t.bm)))
    misaligned = np.where(t.cluster > 1, w.misaligned_in_cluster, w.misaligned)
    for side, tile, sharers in ((rows, t.bm, t.cluster_n), (cols, t.bn, t.cluster_m)):
        arriving = _lines(side, tile, sharers)
        alignment = np.where(side.k_major, side.alignment, np.gcd(side.alignment, tile * ELEMENT_BYTES))
        lines += arriving
        requests += arriving / sharers * (reaching + misaligned * (1 - alignment / CACHE_LINE))
        copies += np.where(side.k_major, 1, ceil(tile, 64))
        overhangs += np.where(side.k_major, np.minimum(arriving, tile) > side.size, 0)

    products, reads = t.bm * t.bn / 32, t.bm / 64 * (64 + t.bn)
    slabs = np.where(is_gathered(t), 0, t.bm * np.where((t.bm == 192) | (t.bn <= 64), 1, 2))
    stage = t.bm + np.where(cols.k_major, t.bn, 64 * ceil(t.bn, 64))
    stages = np.minimum(MOST_STAGES, (machine.card.shared_bytes // LINE_BYTES - slabs) // stage)
    # Each GPC has its own path to L2, so the one that gets a cluster more than the others is the slowest.
    turn = t.cluster * machine.card.sm_count / (NEIGHBOURS + 1)
    askers = np.minimum(machine.card.sm_count, turn * np.ceil(busy / turn))
    limits = w.copy * copies, w.line * lines, w.l2 * requests * askers, w.shared * (lines + reads)
    slowest = _slowest(w.step_overlap, products, w.latency / (stages - 1), *limits)
    power = w.request_power * requests + w.tall_power * products * (t.bm > 128)
    return slowest + power * busy / machine.card.sm_count + w.overhang * overhangs


def _lines(side: Side, tile: Any, sharers: Any) -> Any:
    """Those that arrive in a block at each step."""
    short = np.minimum(tile, side.size)
    k_major = np.where(sharers > 1, 8 * sharers * ceil(short, 8 * sharers), short)
    return np.where(side.k_major, k_major, 64 * ceil(tile, 64))


def _slowest(overlap: float, *limits: Any) -> Any:
    """Their maximum, and somewhat more where several are close, since they never overlap perfectly."""
    return sum(limit**overlap for limit in limits) ** (1 / overlap)
