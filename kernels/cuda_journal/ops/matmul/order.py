"""The order in which the Hopper kernel's blocks take their tiles. It works on numbers or on arrays of them.

Without clusters, about sixteen blocks in a row start in one GPC, a group of SMs. Those that ask L2 for the
same line at the same time get one answer between them. So their tiles should form a patch, not a strip.
"""

from typing import Any

import numpy as np

from cuda_journal.gpu.card import Card
from cuda_journal.ops.matmul.candidates import Candidates, ceil
from cuda_journal.ops.matmul.tiling import BK, Tiling, grid

NEIGHBOURS = 16
BAND_ROWS = 2048  # about this many rows are swept together, so that L2 keeps what they share
LOW_BANDS = range(8, 2, -1)  # in tiles
LONG_STEPS = 48  # from here on, neighbours gain more than a late start costs
ROOMY_SUMS = 2048  # with no more for each SM, reduce_splits.cu probably leaves room for the next kernel


def band_height(card: Card, t: Tiling | Candidates, rows: Any, cols: Any) -> Any:
    """In clusters. `rows` and `cols` are the kernel's M and N, after any swap."""
    down, across = grid(t, rows, cols)
    tall = ceil(down, np.maximum(1, np.rint(rows / BAND_ROWS).astype(int)))
    lines = [patch_lines(t.bm, t.bn, down, across, height) for height in LOW_BANDS]
    low = np.minimum(down, np.array(LOW_BANDS)[np.argmin(lines, axis=0)])
    # If a wave covers most of a tall band anyway, a low one asks no more of memory.
    is_narrow = tall * across <= 1.5 * card.sm_count
    return np.where((t.cluster == 1) & is_narrow, low, tall)


def patch_lines(a_lines: Any, b_lines: Any, down: Any, across: Any, band: Any) -> Any:
    """The different lines that neighbours need at each step, for each of them, in the worst band."""
    blocks = np.minimum(NEIGHBOURS, down * across)

    def in_band(height: Any) -> Any:
        width = np.clip(blocks / height, 1, across)
        return a_lines / width + b_lines * width / blocks

    return np.maximum(in_band(np.minimum(band, down)), in_band((down - 1) % band + 1))


def starts_next_late(card: Card, t: Tiling | Candidates, rows: Any, cols: Any, k: Any) -> Any:
    """Whether the product's last kernel holds the next one back until its sums are ready.

    A kernel that starts early gets its SMs as they fall free, which scatters its neighbours.
    """
    down, across = grid(t, rows, cols)
    is_long = ceil(down * across, card.sm_count) * ceil(k, BK) >= LONG_STEPS
    leaves_no_room = rows * cols > ROOMY_SUMS * card.sm_count
    has_patches = (t.cluster == 1) & (np.minimum(down, across) > 1)
    return has_patches & np.where(t.parts > 1, leaves_no_room, is_long)
