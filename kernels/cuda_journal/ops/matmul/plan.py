"""Decides, from shapes and strides alone, what must run for a product and what scratch it needs."""

import math
from typing import NamedTuple

from cuda_journal.gpu.views import ceil_div
from cuda_journal.ops.matmul.costs import choose_tiling
from cuda_journal.ops.matmul.matrix import CACHE_LINE, ELEMENT_BYTES, Home, Matrix, padded_bytes
from cuda_journal.ops.matmul.problem import Problem
from cuda_journal.ops.matmul.tiling import BK, Machine, Side, Tiling, is_gathered

LONGEST_SIDE = 2**30  # TMA's coordinates have 32 bits, so longer sides are multiplied in pieces


class Operand(NamedTuple):
    """A as M x K, or B as N x K: seen so, the kernels treat both alike."""

    matrix: Matrix
    k_major: bool
    repack: bool

    @property
    def stored(self) -> Matrix:
        """With its contiguous axis last."""
        return self.matrix if self.k_major else self.matrix.T

    @property
    def scratch_bytes(self) -> int:
        return self.stored.rows * padded_bytes(self.stored.cols) if self.repack else 0

    @property
    def side(self) -> Side:
        return Side(
            min(self.matrix.rows, LONGEST_SIDE), self.k_major, math.gcd(self.at(0).stored.pitch, CACHE_LINE)
        )

    def at(self, offset: int) -> "Operand":
        """What the main kernel reads, if a repacked copy would go to this place in the scratch."""
        if not self.repack:
            return self
        rows, cols = self.stored.rows, self.stored.cols
        copy = Matrix(offset, rows, cols, padded_bytes(cols), ELEMENT_BYTES, Home.SCRATCH)
        return Operand(copy if self.k_major else copy.T, self.k_major, repack=False)

    def part(self, lines: range, ks: range) -> "Operand":
        return self._replace(matrix=self.matrix.part(lines, ks))


class Plan(NamedTuple):
    a: Operand
    b: Operand
    tiling: Tiling
    steps_per_split: int
    parts: int  # sums of each element that reach global memory, over all pieces of k; 0 if K is 0

    @property
    def partial_bytes(self) -> int:
        m, n = (min(operand.matrix.rows, LONGEST_SIDE) for operand in (self.a, self.b))
        return self.parts * split_bytes(m, n) if self.parts > 1 else 0

    @property
    def scratch_offsets(self) -> tuple[int, int, int]:
        """Where B's copy and the partial sums start, after A's copy, and where the scratch ends."""
        b_start = ceil_div(self.a.scratch_bytes, 256) * 256
        partials_start = b_start + ceil_div(self.b.scratch_bytes, 256) * 256
        return b_start, partials_start, partials_start + self.partial_bytes

    @property
    def is_split(self) -> bool:
        """Whether the main kernel is compiled with SPLIT_K. Only Hopper's can then finish a sum itself."""
        return self.parts > 1 or (self.tiling.kernel == "hopper" and is_gathered(self.tiling))

    @property
    def shared_bytes(self) -> int:
        return self.tiling.shared_bytes((self.a if self.tiling.swapped else self.b).k_major, self.is_split)

    def parts_of(self, ks: range) -> int:
        return ceil_div(len(ks), self.steps_per_split * self.tiling.cluster_k * BK)


def make_plan(
    machine: Machine, problem: Problem, tiling: Tiling | None = None, *, plain: bool = False
) -> Plan:
    """With `plain`, one block computes each element of C, once, in C's own orientation."""
    a, b = _orient(problem.a), _orient(problem.b.T)
    k = max(1, min(problem.a.cols, LONGEST_SIDE))
    in_pieces = problem.a.cols > LONGEST_SIDE
    if tiling is None:
        tiling = choose_tiling(machine, a.side, b.side, k, plain or in_pieces)._replace(inward=not plain)
    tiling.check(k)
    plan = Plan(a, b, tiling, tiling.steps_per_split(k), parts=0)
    return plan._replace(parts=sum(map(plan.parts_of, pieces(problem.a.cols))))


def split_bytes(m: int, n: int) -> int:
    """Of one split's partial sums, laid out as in output.cuh."""
    return CACHE_LINE * ceil_div(m * ceil_div(n, 4) * 16, CACHE_LINE)


def pieces(size: int) -> list[range]:
    return [range(start, min(start + LONGEST_SIDE, size)) for start in range(0, size, LONGEST_SIDE)]


def _orient(matrix: Matrix) -> Operand:
    if matrix.has_aligned_rows or matrix.cols == 0:
        return Operand(matrix, k_major=True, repack=False)
    if matrix.T.has_aligned_rows:
        return Operand(matrix, k_major=False, repack=False)
    if min(matrix.rows, matrix.cols) < BK:  # padding short lines would multiply the copy's size
        return Operand(matrix, k_major=matrix.cols >= matrix.rows, repack=True)
    return Operand(matrix, k_major=abs(matrix.col_stride) <= abs(matrix.row_stride), repack=True)
