"""Turns a plan into compiled kernels, each with all of its arguments but their addresses."""

import itertools
import struct
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from cuda_journal.gpu.card import Card
from cuda_journal.gpu.compiler import CompileError, Source
from cuda_journal.gpu.kernel import Kernel, Launch
from cuda_journal.gpu.tensor_map import TENSOR_MAP_BYTES
from cuda_journal.gpu.views import ceil_div
from cuda_journal.ops.matmul.matrix import ALIGNMENT, ELEMENT_BYTES, Home, Matrix, padded_bytes
from cuda_journal.ops.matmul.order import band_height, starts_next_late
from cuda_journal.ops.matmul.plan import Operand, Plan, pieces, split_bytes
from cuda_journal.ops.matmul.problem import Problem
from cuda_journal.ops.matmul.tensor_map import map_for
from cuda_journal.ops.matmul.tiling import BK, LARGEST_CLUSTER, LINE_BYTES, MOST_AT_ONCE, Machine

FOLDER = Path(__file__).parent
HELPER_THREADS = 256
OUTPUT = struct.Struct("QqqQqQqqii")  # `Output` in output.cuh
OPERAND = struct.Struct("Qqii")  # `Operand` in warp_tiles.cuh
COPY = struct.Struct("QqqqQqq")  # `Copy` in repack.cu
PLAN = struct.Struct("9i")  # `Plan` in schedule.cuh
NO_LIMIT = 2**31 - 1

Defines = tuple[tuple[str, object], ...]
Argument = Callable[[Sequence[int]], object]  # from a call's addresses, in the order of `Home`
Step = tuple[Launch, list[Argument]]


class Job:
    """A planned product on a device. `text` replaces the main kernel's source.

    Everything is compiled here, before anything runs, so an error leaves `out` untouched.
    """

    def __init__(self, machine: Machine, device: int, problem: Problem, plan: Plan, text: str | None) -> None:
        self.machine, self.device, self.problem, self.plan, self.text = machine, device, problem, plan, text
        self.scratch_bytes = plan.scratch_offsets[-1]
        self._main: Kernel | None = None
        c = problem.c.T if plan.tiling.swapped else problem.c
        self._is_late = bool(starts_next_late(machine.card, plan.tiling, c.rows, c.cols, problem.a.cols))
        self._steps = list(self._plan_steps())

    def queue(self, stream: int, addresses: Sequence[int], extra: Sequence[Any]) -> None:
        appended = []
        if self._main and (extra or self.text):
            appended = self._main.pack(extra, first=7 if self.plan.tiling.kernel == "hopper" else 5)
        for launch, arguments in self._steps:
            more = appended if launch.kernel is self._main else ()
            launch(stream, *[argument(addresses) for argument in arguments], *more)

    def _plan_steps(self) -> Iterator[Step]:
        plan, c = self.plan, self.problem.c
        b_start, partials_start, _ = plan.scratch_offsets
        a, b = plan.a.at(0), plan.b.at(b_start)
        if plan.a.repack or plan.b.repack:
            chunks = (plan.a.scratch_bytes + plan.b.scratch_bytes) // ALIGNMENT
            yield self._helper(self._kernel("repack"), chunks), [_copy(plan.a, a), _copy(plan.b, b)]
        for rows, cols in itertools.product(pieces(c.rows), pieces(c.cols)):
            partials = partials_start
            for ks in pieces(a.matrix.cols):
                output = self._output(rows, cols, partials)
                yield self._multiply(a.part(rows, ks), b.part(cols, ks), c.part(rows, cols), output)
                partials += plan.parts_of(ks) * split_bytes(len(rows), len(cols))
            if plan.parts != 1:
                yield self._reduce(rows, cols, partials_start)

    def _reduce(self, rows: range, cols: range, partials: int) -> Step:
        parts = self.plan.parts
        at_once = next((count for count in (2, 4, 8) if count >= parts), MOST_AT_ONCE)
        defines = (*output_defines(self.problem), ("AT_ONCE", at_once))
        kernel = self._kernel("reduce_splits", None, defines, self.problem.expression)
        launch = self._helper(kernel, len(rows) * ceil_div(len(cols), 4))
        return launch, [self._output(rows, cols, partials), _constant(parts), _constant(int(self._is_late))]

    def _multiply(self, a: Operand, b: Operand, c: Matrix, output: Argument) -> Step:
        plan, tiling, k = self.plan, self.plan.tiling, a.matrix.cols
        self._main = self._kernel(tiling.kernel, self.text, *main_settings(self.problem, plan))
        a, b = (b, a) if tiling.swapped else (a, b)
        clusters = tiling.clusters(c.rows, c.cols) * plan.parts_of(range(k))
        is_hopper = tiling.kernel == "hopper"
        if is_hopper and not plan.is_split:
            clusters = min(clusters, self.machine.clusters[tiling.cluster - 1])
        matrices = self._for_hopper(a, b, c) if is_hopper else [_operand(a.stored), _operand(b.stored)]
        blocks, shared_bytes = clusters * tiling.cluster, plan.shared_bytes
        launch = Launch(
            self._main, blocks, tiling.threads, shared_bytes, early=is_hopper, cluster=tiling.cluster
        )
        return launch, [*matrices, output, _constant(k), _constant(plan.steps_per_split)]

    def _for_hopper(self, a: Operand, b: Operand, c: Matrix) -> list[Argument]:
        tiling = self.plan.tiling
        a_box, a_lines = _boxes(a, tiling.bm, tiling.cluster_n)
        b_box, b_lines = _boxes(b, tiling.bn, tiling.cluster_m)
        c_map = _constant(bytes(TENSOR_MAP_BYTES))
        if self.problem.c.is_whole_chunks:
            c_map = _map(c, min(tiling.bn, 64) if tiling.swapped else 64)
        band = tiling.band or int(band_height(self.machine.card, tiling, a.matrix.rows, b.matrix.rows))
        band = min(band, ceil_div(a.matrix.rows, tiling.bm))  # or the kernel's count of tiles could overflow
        is_late = self._is_late and self.plan.parts == 1  # otherwise this is not the last kernel
        last = [_last_start(a, tiling.bm), _last_start(b, tiling.bn)] if tiling.inward else [NO_LIMIT] * 2
        cluster = tiling.cluster_m, tiling.cluster_n
        plan = PLAN.pack(*cluster, band, *last, a_box, b_box, (a_lines + b_lines) * LINE_BYTES, is_late)
        return [_map(a.stored, a_box), _map(b.stored, b_box), c_map, _constant(plan)]

    def _helper(self, kernel: Kernel, threads: int) -> Launch:
        blocks = ceil_div(threads, HELPER_THREADS)
        return Launch(kernel, blocks, HELPER_THREADS, early=self.machine.card.is_hopper)

    def _kernel(self, *recipe: Any) -> Kernel:
        return _kernel(self.machine.card, self.device, *recipe)

    def _output(self, rows: range, cols: range, partials: int) -> Argument:
        c, bias = self.problem.c.part(rows, cols), self.problem.bias
        strides = c.row_stride // ELEMENT_BYTES, c.col_stride // ELEMENT_BYTES
        bias_offset = bias.part(range(1), cols).offset if bias else 0
        bias_stride = bias.col_stride // (4 if self.problem.float_bias else ELEMENT_BYTES) if bias else 0
        has_partials, place = self.plan.parts > 1, (rows.start, cols.start, c.rows, c.cols)
        return lambda at: OUTPUT.pack(
            at[c.home] + c.offset,
            *strides,
            at[Home.BIAS] + bias_offset,
            bias_stride,
            at[Home.SCRATCH] + partials if has_partials else 0,
            *place,
        )


def _constant(value: object) -> Argument:
    return lambda at: value


def _map(matrix: Matrix, box_rows: int) -> Argument:
    tensor_map = map_for(matrix.rows, matrix.cols, matrix.pitch, box_rows)
    return lambda at: tensor_map.at(at[matrix.home] + matrix.offset)


def _operand(matrix: Matrix) -> Argument:
    fields = matrix.pitch // ELEMENT_BYTES, matrix.rows, matrix.cols
    return lambda at: OPERAND.pack(at[matrix.home] + matrix.offset, *fields)


def _copy(operand: Operand, repacked: Operand) -> Argument:
    old, new = operand.stored, repacked.matrix
    line = old.row_stride // ELEMENT_BYTES, old.col_stride // ELEMENT_BYTES, old.cols
    chunks = padded_bytes(old.cols) // ALIGNMENT, operand.scratch_bytes // ALIGNMENT
    return lambda at: COPY.pack(at[old.home] + old.offset, *line, at[new.home] + new.offset, *chunks)


def _boxes(operand: Operand, tile: int, sharers: int) -> tuple[int, int]:
    """The lines in one TMA copy, and those that arrive in a block at each step."""
    if not operand.k_major:
        return BK // sharers, 64 * ceil_div(tile, 64)
    # TMA is far slower to fill a line with zeros than to load one, so a short matrix gets a short box.
    lines = min(tile, operand.matrix.rows)
    box = lines if sharers == 1 else 8 * ceil_div(lines, 8 * sharers)  # the swizzle repeats every 8 lines
    return box, box * sharers


def _last_start(operand: Operand, tile: int) -> int:
    """TMA's boxes must start on 16 bytes, and load fastest from the start of a cache line."""
    unit = 8 if operand.k_major else min(64, tile & -tile)
    return unit * ceil_div(max(0, operand.matrix.rows - tile), unit)


def output_defines(problem: Problem) -> Defines:
    return (
        ("BFLOAT16", problem.bfloat16),
        ("ALIGNED_C", problem.c.is_whole_chunks),
        ("HAS_BIAS", problem.bias is not None),
        ("FLOAT_BIAS", problem.float_bias),
        ("LONG_INDEX", max(problem.c.rows, problem.c.cols) >= 2**31),
    )


def main_settings(problem: Problem, plan: Plan) -> tuple[Defines, str | None]:
    """The main kernel's defines and expression."""
    tiling = plan.tiling
    a, b = (plan.b, plan.a) if tiling.swapped else (plan.a, plan.b)
    defines: Defines = (
        *zip(("BM", "BN", "STAGES"), (tiling.bm, tiling.bn, tiling.stages), strict=True),
        *zip(("A_K_MAJOR", "B_K_MAJOR"), (a.k_major, b.k_major), strict=True),
        *zip(("SWAPPED", "SPLIT_K"), (tiling.swapped, plan.is_split), strict=True),
        ("CLUSTER_K", tiling.cluster_k),
    )
    return defines + output_defines(problem), problem.expression


def kernel_source(stem: str, text: str | None, defines: Defines, expression: str | None) -> Source:
    source = Source.read(FOLDER / f"{stem}.cu", **dict(defines), HAS_EPILOGUE=expression is not None)
    return replace(source, text=text or source.text, headers={"epilogue": f"{expression}\n"})


@cache
def machine_of(card: Card, device: int) -> Machine:
    if not card.is_hopper:
        return Machine(card, (card.sm_count,))
    kernel = _kernel(card, device, "repack")  # any will do, if each block asks for a whole SM
    sizes = range(2, LARGEST_CLUSTER + 1)
    clusters = (kernel.most_clusters(size, 128, card.shared_bytes) for size in sizes)
    return Machine(card, (card.sm_count, *clusters))


@cache
def _kernel(
    card: Card,
    device: int,
    stem: str,
    text: str | None = None,
    defines: Defines = (),
    expression: str | None = None,
) -> Kernel:
    try:
        return Kernel(kernel_source(stem, text, defines, expression))
    except CompileError as error:
        if expression is None or text is not None:
            raise
        rule = "It must be one CUDA C++ expression in x, row and col."
        raise CompileError(f"the epilogue {expression!r} does not compile. {rule}\n{error}") from None
