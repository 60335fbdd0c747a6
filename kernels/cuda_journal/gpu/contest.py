"""One benchmark case: our calls against a peer's, in short bursts and under sustained load."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median
from timeit import timeit

from cuda_journal.gpu.timing import (
    BURST_SECONDS,
    HOST_SECONDS_PER_CALL,
    MOST_CALLS_PER_BURST,
    Work,
    burst,
    race,
)

UNITS = {"TFLOP/s": 1e12, "GB/s": 1e9}
BURST_ROUNDS = 9
HEATING_ROUNDS, SUSTAINED_ROUNDS = 30, 50
HOST_MARGIN = 1.5  # for a turn in which Python is slower than usual


@dataclass(frozen=True)
class Contest:
    group: str
    case: str
    amount: int  # of operations or bytes in one call
    ours: Sequence[Work]
    peer: str
    routes: Sequence[Sequence[Work]]  # ways to call the peer, of which the fastest counts
    unit: str = "TFLOP/s"

    def run(self) -> dict[str, object]:
        routes = {str(index): route for index, route in enumerate(self.routes)}
        seconds = race({"ours": self.ours, **routes}, rounds=BURST_ROUNDS, rest=0.04)
        fastest = min(routes, key=seconds.__getitem__)
        ours, peer = self._sustained(routes[fastest], seconds["ours"], seconds[fastest])
        amount = self.amount / UNITS[self.unit]
        return {
            "group": self.group,
            "case": self.case,
            "peer": self.peer,
            "unit": self.unit,
            "ours": amount / seconds["ours"],
            "theirs": amount / seconds[fastest],
            "ratio": seconds[fastest] / seconds["ours"],
            "sustained_ours": amount / ours,
            "sustained_theirs": amount / peer,
            "sustained_ratio": peer / ours,
        }

    def _sustained(self, route: Sequence[Work], *estimates: float) -> tuple[float, float]:
        """Mean seconds per call, with no rests.

        Under its power cap a card's speed dips for tenths of a second. Long turns would hand those
        dips to one side: with turns of 80 ms, cuBLAS differs from itself by 5%.
        """
        sides = (self.ours, route)
        counts = [max(1, min(MOST_CALLS_PER_BURST, round(BURST_SECONDS / s))) for s in estimates]
        head_starts = list(map(_head_start, sides, counts, estimates))
        totals = [0.0, 0.0]
        for turn in range(-HEATING_ROUNDS, SUSTAINED_ROUNDS):
            for side in random.Random(turn).sample((0, 1), 2):
                seconds = burst(sides[side], counts[side], head_starts[side])
                totals[side] += seconds if turn >= 0 else 0
        return totals[0] / SUSTAINED_ROUNDS, totals[1] / SUSTAINED_ROUNDS


def _head_start(calls: Sequence[Work], count: int, gpu_seconds: float) -> float:
    """Enough for Python to stay ahead of the card through a burst. More would let the card rest."""
    usual = median(timeit(calls[index % len(calls)], number=1) for index in range(count))
    # A call that waits for the card seems slow to queue, and no head start would help it.
    host_seconds = min(HOST_MARGIN * usual, HOST_SECONDS_PER_CALL)
    return HOST_SECONDS_PER_CALL + host_seconds + count * max(0, host_seconds - gpu_seconds)
