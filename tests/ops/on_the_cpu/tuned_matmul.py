"""Cases for `matmul` itself. Its own launcher plans and packs, and only the launches go to the checker."""

from dataclasses import replace
from types import SimpleNamespace
from unittest import mock

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.testing import assert_array_equal

from cuda_journal.checker import TensorMap
from cuda_journal.checker.cuda.compiling import compile_source
from cuda_journal.checker.cuda.launch import find_kernel
from cuda_journal.gpu.card import Card
from cuda_journal.gpu.views import layout_of
from cuda_journal.ops.matmul import launches
from cuda_journal.ops.matmul.plan import make_plan
from cuda_journal.ops.matmul.problem import describe
from cuda_journal.ops.matmul.tiling import Machine, Tiling

from .harness import blank, case, whole

# With one SM, a block takes tile after tile.
MACHINE = Machine(Card("a small Hopper", 90, 90, "", "13.0", 1, 2048, 2**30, 2**20, 227 * 1024), (1,))

# The checker has no model of `discard`. The PTX manual defines it as a write of unknown values to the line.
DISCARD = 'asm volatile("discard.global.L2 [%0], 128;" ::"l"(line) : "memory");'
OVERWRITE = 'for (int i = 0; i < 32; ++i) ((float*)line)[i] = nanf("");'


class Launcher:
    """Stands in for the driver. It turns the addresses in a launch's arguments back into arrays."""

    def __init__(self, run):
        self.run, self.arrays = run, []

    def view(self, address, dtype):
        for array in self.arrays:
            if 0 <= (offset := address - array.ctypes.data) < array.nbytes:
                return array.ravel("K").view(np.uint8)[offset:].view(dtype)
        return None

    def map_for(self, rows, cols, pitch, box_rows):
        def at(address):
            return TensorMap(
                as_strided(self.view(address, "float16"), (rows, cols), (pitch, 2)), (box_rows, 64), 128
            )

        return SimpleNamespace(at=at)

    def unpacked(self, data, declared):
        if declared.pointer:
            return self.view(int.from_bytes(data, "little"), np.sctypeDict.get(declared.element, np.uint8))
        if not any(field.pointer for _, field in declared.fields):
            return data if declared.fields else np.frombuffer(data, declared.element)[0]
        return [self.unpacked(data[at : at + field.size], field) for at, field in declared.fields]

    def launch(self, source, grid, block, shared_bytes=0, **attributes):
        source = replace(source, text=source.text.replace(DISCARD, OVERWRITE))

        def start(stream, *packed):
            parameters = find_kernel(
                compile_source(source, "", self.run.architecture(source)), None
            ).parameters
            pairs = zip(packed, parameters, strict=True)
            arguments = [self.unpacked(x, each.declared) if isinstance(x, bytes) else x for x, each in pairs]
            self.run.launch(source, grid, block, *arguments, shared_bytes=shared_bytes, optimize=True)

        start.kernel = source
        return start

    def multiply(self, a, b, c, bias, tiling):
        self.arrays = [a, b, c, bias]
        placed = [(0, layout_of(x.shape, x.strides, x.dtype.name, x.itemsize)) for x in self.arrays]
        problem = describe(*placed, "relu")
        stand_ins = {"Launch": self.launch, "map_for": self.map_for, "FOLDER": self.run.path.parent}
        stand_ins["_kernel"] = lambda card, device, *recipe: launches.kernel_source(
            *recipe, *(None, (), None)[len(recipe) - 1 :]
        )
        with mock.patch.multiple(launches, **stand_ins):
            job = launches.Job(MACHINE, 0, problem, make_plan(MACHINE, problem, tiling), None)
            self.arrays.append(blank(job.scratch_bytes // 4 + 1))
            job.queue(0, [array.ctypes.data for array in self.arrays], ())


def hopper(bm, bn, **more):
    return Tiling("hopper", bm, bn, stages=2, **more)


# Each is a tiling, then M, N and K, then how A and B are stored.
@case(
    "matmul/hopper.cu",
    plain=(hopper(64, 128), 70, 136, 136, "CF"),
    three_warpgroups=(hopper(192, 72, inward=False), 131, 80, 72, "CC"),
    tall=(hopper(256, 8), 259, 16, 72, "FC"),
    swapped=(hopper(128, 16, swapped=True), 37, 136, 136, "CC"),
    repacked=(hopper(64, 64), 67, 61, 67, "FF"),
    split=(hopper(64, 8, parts=2), 61, 13, 200, "CF"),
    split_and_swapped=(hopper(64, 8, parts=2, swapped=True), 5, 72, 136, "CF"),
)
@case(
    "matmul/ampere.cu",
    plain=(Tiling("ampere", 64, 128, 3), 64, 128, 200, "CF"),
    split=(Tiling("ampere", 64, 128, 3, parts=3), 5, 9, 568, "CF"),
    one_step_each=(Tiling("ampere", 64, 128, 3, parts=3), 5, 9, 136, "CF"),
    too_short_to_split=(Tiling("ampere", 64, 128, 3, parts=2), 5, 9, 40, "CF"),
)
@case(
    "matmul/turing.cu",
    plain=(Tiling("turing", 64, 128, 2), 61, 120, 136, "CC"),
    split=(Tiling("turing", 64, 128, 2, parts=3), 5, 9, 136, "CF"),
)
def multiply(run, tiling, m, n, k, orders):
    a, b = (
        whole(*shape, dtype="float16").copy(order)
        for shape, order in zip([(m, k), (k, n)], orders, strict=True)
    )
    c, bias = blank(m, n, dtype="float16"), whole(n, dtype="float16")
    Launcher(run).multiply(a, b, c, bias, tiling)
    assert_array_equal(c, (a.astype(float) @ b + bias).clip(0))
