"""Fits the weights with which `matmul` estimates the cost of a tiling.

    python benchmarks/fit_matmul_costs.py time times.json     # on a Hopper card, for many minutes
    python benchmarks/fit_matmul_costs.py fit times.json      # anywhere; needs SciPy

`time` takes shapes from surveys whose seeds the benchmarks do not use, adds kinds that surveys lack, and
times the tilings that the present weights, or weights near them, would choose. `fit` prints new weights for
ops/matmul/costs.py, and how near the best tiling they come on shapes that the fit has not seen.
"""

import argparse
import json
import random
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import numpy as np

from cuda_journal.gpu.card import Card, current_card
from cuda_journal.gpu.compiler import compile_cached
from cuda_journal.ops.matmul import matmul_with
from cuda_journal.ops.matmul.candidates import Candidates, candidates
from cuda_journal.ops.matmul.costs import Weights, cycles
from cuda_journal.ops.matmul.launches import kernel_source, machine_of, main_settings
from cuda_journal.ops.matmul.matrix import Home, Matrix
from cuda_journal.ops.matmul.plan import make_plan
from cuda_journal.ops.matmul.problem import Problem
from cuda_journal.ops.matmul.survey import Case, survey
from cuda_journal.ops.matmul.tiling import Machine, Side, Tiling

SEEDS = range(1, 31)
TILINGS_PER_SHAPE = 20
CYCLES_PER_SECOND = 1.755e9
CLOSE_CALL = 0.015  # estimates that differ by this share could fall either way


def shapes_to_time() -> list[Case]:
    draw = random.Random(1)

    def size(low: int, high: int) -> int:
        return int(low * (high / low) ** draw.random())

    cases = [case for seed in SEEDS for case in survey(seed)]
    for _ in range(100):
        layout = draw.choice(["NN", "NT", "TN"])
        cases += [
            Case("small C", size(48, 700), 64 * size(1, 13), 512 * size(20, 160), "NT"),
            Case("misaligned", 8 * size(16, 800), 8 * size(64, 800), 8 * size(64, 800), layout),
            Case("tiny", size(1, 600), 64 * size(1, 24), 64 * size(1, 24), "NT"),
        ]
    return cases


def dense_problem(case: Case) -> Problem:
    def dense(home: Home, rows: int, cols: int, letter: str) -> Matrix:
        return Matrix(0, rows, cols, *((2 * cols, 2) if letter == "N" else (2, 2 * rows)), home)

    _, m, n, k, layout = case
    matrices = dense(Home.A, m, k, layout[0]), dense(Home.B, k, n, layout[1]), dense(Home.C, m, n, "N")
    return Problem(*matrices, None, False, False, None)


def sides(machine: Machine, case: Case) -> tuple[Side, Side]:
    plan = make_plan(machine, dense_problem(case))
    return plan.a.side, plan.b.side


def shortlist(machine: Machine, case: Case, count: int = TILINGS_PER_SHAPE) -> list[Tiling]:
    """The chosen tiling first. Then those that win when the weights, and the estimates, are shaken."""
    a, b = sides(machine, case)
    table, rng = candidates(machine, a, b, case.k, plain=False), np.random.default_rng(0)
    taken: list[int] = []
    for shake in np.linspace(0, 0.5, min(count, len(table.bm))):
        weights = Weights(*(Weights() * rng.lognormal(0, shake, len(Weights()))))
        costs = cycles(machine, table, a, b, case.k, weights) * rng.lognormal(0, shake / 10, len(table.bm))
        costs[taken] = np.inf
        taken.append(int(np.argmin(costs)))
    return [table.tiling(index, machine.card, a, b) for index in taken]


def compile_ahead(machine: Machine, case: Case, tiling: Tiling) -> None:
    problem = dense_problem(case)
    settings = main_settings(problem, make_plan(machine, problem, tiling))
    compile_cached(kernel_source("hopper", None, *settings), machine.card.target)


def time_shape(case: Case, tilings: list[Tiling]) -> dict[str, object]:
    import cupy as cp

    from cuda_journal.gpu.timing import burst
    from cuda_journal.ops.matmul.benchmark import operand_sets

    sets = operand_sets(*case[1:])
    a, b, out = sets[0]
    expected = cp.matmul(a, b)
    allowed = 4e-3 * float(abs(expected).max())
    runs = [cp.matmul, *(partial(matmul_with, None, tiling=tiling) for tiling in tilings)]
    for run in runs:
        out.fill(cp.nan)
        if not abs(run(a, b, out=out) - expected).max() < allowed:
            raise ArithmeticError(f"{run} is wrong at {case}")
    count = max(2, min(12, round(4e-4 / burst([partial(cp.matmul, a, b, out=out)], 1))))
    times, used = np.zeros((3, len(runs))), 0
    for turn in times:
        for index in np.random.default_rng(used).permutation(len(runs)):
            fresh = (sets[(used + call) % len(sets)] for call in range(count))  # not those still in L2
            turn[index] = burst([partial(runs[index], a, b, out=out) for a, b, out in fresh], count)
            used += count
    cublas, *seconds = np.median(times, axis=0).tolist()
    return {"case": case, "cublas": cublas, "tilings": tilings, "seconds": seconds}


def time_all(path: Path) -> None:
    machine = machine_of(current_card(), 0)
    work = {case: shortlist(machine, case) for case in shapes_to_time()}
    with ThreadPoolExecutor() as pool:
        jobs = [pool.submit(compile_ahead, machine, case, tiling) for case in work for tiling in work[case]]
    for job in jobs:
        job.result()
    shapes = [time_shape(case, tilings) for case, tilings in work.items()]
    path.write_text(
        json.dumps({"card": asdict(machine.card), "clusters": machine.clusters, "shapes": shapes})
    )


class Timings:
    """Every timing as one row of a table, so that one call estimates them all."""

    def __init__(self, machine: Machine, shapes: list[dict]) -> None:
        self.machine, self.cases = machine, [Case(*shape["case"]) for shape in shapes]
        self.counts = [len(shape["seconds"]) for shape in shapes]
        self.starts = np.cumsum([0, *self.counts[:-1]])
        tilings = [Tiling(*tiling) for shape in shapes for tiling in shape["tilings"]]
        self.table = Candidates(
            *(np.array([getattr(t, name) for t in tilings]) for name in Candidates._fields)
        )
        columns = np.repeat([(*a, *b) for a, b in map(partial(sides, machine), self.cases)], self.counts, 0).T
        self.a, self.b = Side(*columns[:3]), Side(*columns[3:])
        self.k = self.for_each_timing(np.array([case.k for case in self.cases]))
        self.seconds = np.concatenate([shape["seconds"] for shape in shapes])
        self.best = np.minimum.reduceat(self.seconds, self.starts)
        self.cublas = np.array([shape["cublas"] for shape in shapes])

    def for_each_timing(self, values: np.ndarray) -> np.ndarray:
        return np.repeat(values, self.counts)

    def total(self, values: np.ndarray) -> np.ndarray:
        return self.for_each_timing(np.add.reduceat(values, self.starts))

    def estimates(self, weights: Weights) -> np.ndarray:
        return cycles(self.machine, self.table, self.a, self.b, self.k, weights) / CYCLES_PER_SECOND

    def errors(self, logs: np.ndarray) -> np.ndarray:
        """Only the order within a shape decides, and most of all among its fast tilings."""
        estimates, best = self.estimates(Weights(*np.exp(logs))), self.for_each_timing(self.best)
        error, care = np.log(estimates / self.seconds), (best / self.seconds) ** 2
        misfit = care * (error - 0.9 * self.total(error * care) / self.total(care))
        # A slow tiling matters too if it might be chosen, and more if it would then lose to cuBLAS.
        cheapest = self.for_each_timing(np.minimum.reduceat(estimates, self.starts))
        chance = (cheapest / estimates) ** (1 / CLOSE_CALL)
        behind = np.maximum(1, self.seconds / np.maximum(best, self.for_each_timing(self.cublas)))
        loss = np.log(self.seconds / best) ** 2 + 3 * np.log(behind) ** 2
        regret = np.sqrt(chance / self.total(chance) * loss * np.mean(self.counts))
        drift = 0.1 * (logs - np.log(Weights()))  # holds a weight that no timing depends on
        return np.concatenate([misfit, regret, drift])

    def fit(self) -> Weights:
        from scipy.optimize import least_squares

        found = least_squares(self.errors, np.log(Weights()), max_nfev=25)
        return Weights(*(float(f"{weight:.3g}") for weight in np.exp(found.x)))

    def chosen(self, weights: Weights) -> np.ndarray:
        """The seconds that each shape takes, with the tiling that these weights choose."""
        estimates = np.split(self.estimates(weights), self.starts[1:])
        return self.seconds[self.starts + [np.argmin(estimate) for estimate in estimates]]


def fit_all(path: Path) -> None:
    stored = json.loads(path.read_text())
    machine, shapes = Machine(Card(**stored["card"]), tuple(stored["clusters"])), stored["shapes"]
    unseen = Timings(machine, shapes[::3])
    trial = Timings(machine, shapes[1::3] + shapes[2::3]).fit()
    for name, weights in (("present", Weights()), ("fitted to the other shapes", trial)):
        shares = unseen.best / unseen.chosen(weights)
        mean, worst = geometric_mean(shares), min(shares)
        print(f"Weights {name}: {mean:.3f} of the best tiling's speed, and {worst:.3f} at worst")
    print(Timings(machine, shapes).fit())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("step", choices=["time", "fit"])
    parser.add_argument("file", type=Path)
    options = parser.parse_args()
    (time_all if options.step == "time" else fit_all)(options.file)
