"""What matmul decides on the host, and the machine code that it would run. None of it needs a GPU."""

import re
from dataclasses import replace

import numpy as np
import pytest

from cuda_journal.gpu.card import Card
from cuda_journal.gpu.compiler import compile_with_log
from cuda_journal.ops.matmul import FOLDER
from cuda_journal.ops.matmul.costs import choose_tiling
from cuda_journal.ops.matmul.ladder import RUNGS
from cuda_journal.ops.matmul.launches import kernel_source, main_settings
from cuda_journal.ops.matmul.matrix import Home, Matrix
from cuda_journal.ops.matmul.order import band_height, starts_next_late
from cuda_journal.ops.matmul.plan import make_plan, split_bytes
from cuda_journal.ops.matmul.problem import Problem
from cuda_journal.ops.matmul.tiling import Machine, Side, hopper_tiling

CARD = Card("H100", 90, 90, "580", "13.0", 132, 2048, 80 << 30, 50 << 20, 227 << 10)
H100 = Machine(CARD, (132, 66, 39, 30, 22, 17, 15, 15))
A_SLICE = Machine(replace(CARD, sm_count=14), (14, 7, 4, 3, 0, 0, 0, 0))  # too small for large clusters
RTX_3090 = Machine(replace(CARD, capability=86, arch=86, sm_count=82, shared_bytes=99 << 10), (82,))
T4 = Machine(replace(CARD, capability=75, arch=75, sm_count=40, shared_bytes=64 << 10), (40,))


def problem(m, n, k, layout="NT", **changes):
    def dense(home, rows, cols, letter):
        return Matrix(0, rows, cols, *((2 * cols, 2) if letter == "N" else (2, 2 * rows)), home)

    matrices = dense(Home.A, m, k, layout[0]), dense(Home.B, k, n, layout[1]), dense(Home.C, m, n, "N")
    return Problem(*matrices, None, False, False, None)._replace(**changes)


def random_problems(count):
    rng = np.random.default_rng(0)
    for _ in range(count):
        sizes = (int(2 ** rng.uniform(0, 17)) for _ in range(3))
        yield problem(*sizes, rng.choice(["NN", "NT", "TN", "TT"]))


@pytest.mark.parametrize("machine", [H100, A_SLICE, RTX_3090, T4], ids=["H100", "a slice", "RTX 3090", "T4"])
def test_any_shape_gets_a_plan_that_fits(machine):
    for job in random_problems(150):
        plan, k = make_plan(machine, job), job.a.cols
        tiling, splits = plan.tiling, plan.parts * plan.tiling.cluster_k
        assert plan.shared_bytes <= machine.card.shared_bytes and machine.clusters[tiling.cluster - 1]
        assert tiling.stages >= (4 if machine.card.is_hopper else 2)
        assert (splits - 1) * plan.steps_per_split * 64 < k <= splits * plan.steps_per_split * 64
        assert plan.partial_bytes <= machine.card.sm_count * tiling.bm * tiling.bn * 4  # a tile per SM
        for operand in (plan.a, plan.b):
            assert operand.at(256).stored.has_aligned_rows
            assert operand.scratch_bytes <= 1.125 * 2 * operand.matrix.rows * k + 16 * 64


def test_a_readers_kernel_sees_each_finished_sum_once():
    for job in random_problems(50):
        plan = make_plan(H100, job, plain=True)
        assert not (plan.tiling.swapped or plan.tiling.inward or plan.is_split)


@pytest.mark.parametrize(
    ("cluster", "words"), [((1, 1, 4), "too few steps"), ((3, 1, 1), "share loads"), ((2, 2, 1), "one side")]
)
def test_a_tiling_that_would_hang_is_refused(cluster, words):
    with pytest.raises(ValueError, match=words):
        make_plan(H100, problem(512, 512, 5 * 64), hopper_tiling(CARD, 128, 128, cluster=cluster))


def test_one_more_row_does_not_cost_a_wave():
    tiling = make_plan(H100, problem(2049, 2048, 4096)).tiling
    waves = -(-tiling.clusters(2049, 2048) // H100.clusters[tiling.cluster - 1])
    assert waves * tiling.bm * tiling.bn / tiling.cluster_k < 1.2 * 128 * 256


@pytest.mark.parametrize("layout", ["NN", "NT", "TN", "TT"])
def test_aligned_shapes_need_no_scratch(layout):
    assert make_plan(H100, problem(4000, 3000, 2008, layout)).scratch_offsets[-1] == 0


def test_an_odd_output_alone_needs_no_scratch():
    assert make_plan(H100, problem(8192, 50257, 768)).scratch_offsets[-1] == 0


def test_tma_never_stores_a_row_that_ends_mid_chunk():
    """On the card it writes on to the next 16-byte boundary, over whatever lies there."""
    assert Matrix(256, 10, 200, 512, 2).is_whole_chunks
    assert not Matrix(256, 10, 203, 512, 2).is_whole_chunks


GELU = {"bias": Matrix(0, 1, 8192, 0, 2, Home.BIAS), "expression": "gelu(x)"}
HOPPER = ["UTMALDG.2D.MULTICAST", "STSM.16.M88.4", "USETMAXREG"]
SQUARE = problem(4096, 4096, 4096)


@pytest.mark.parametrize(
    ("machine", "job", "tiling", "instructions"),
    [
        (H100, SQUARE, None, ["HGMMA.64x256x16.F32 ", "USETMAXREG", "UTMASTG"]),
        (H100, problem(512, 512, 512, "TN", bfloat16=True), (128, 256, {}), [*HOPPER, "x16.F32.BF16"]),
        (H100, problem(8192, 8192, 1024, **GELU), None, ["HGMMA", "MUFU.TANH"]),
        (H100, problem(8192, 50257, 768), None, ["HGMMA", "STG.E.U16"]),
        (H100, SQUARE, (192, 200, {"swapped": True}), ["HGMMA.64x200x16", "STSM.16.MT88.4", "USETMAXREG"]),
        (H100, SQUARE, (128, 160, {"cluster": (1, 1, 2)}), ["UCGABAR_WAIT", "STG.E.64"]),
        (H100, SQUARE, (256, 160, {}), ["HGMMA.64x160x16", "USETMAXREG", "STG.E.64"]),
        (RTX_3090, SQUARE, None, ["HMMA.16816.F32 ", "LDGSTS", "LDSM.16.M88.4"]),
        (RTX_3090, problem(4096, 4096, 4096, "TN", bfloat16=True), None, ["F32.BF16", "LDSM.16.MT88.4"]),
        (T4, problem(4096, 4096, 4096, "NN"), None, ["HMMA.1688.F32", "LDSM.16.MT88.4", "LDG.E.128"]),
        (T4, problem(64, 4096, 4096, bfloat16=True), None, ["SHFL", "FFMA"]),
    ],
)
def test_the_machine_code_is_what_was_meant(machine, job, tiling, instructions, disassemble):
    if tiling:
        tiling = hopper_tiling(CARD, *tiling[:2], b_k_major=job.b.col_stride > 2, **tiling[2])
    plan = make_plan(machine, job, tiling)
    source = kernel_source(plan.tiling.kernel, None, *main_settings(job, plan))
    cubin, log = compile_with_log(source, machine.card.target)
    sass = disassemble(cubin)
    assert [name for name in instructions if name not in sass] == []
    assert set(re.findall(r"(\d+) bytes (?:spill|stack)", log)) == {"0"}
    assert "Performance Loss" not in log  # how ptxas says that it serialised wgmma or ignored setmaxnreg
    if "USETMAXREG" in sass:  # with fewer, the consumers would wait for ever for registers
        assert f"Used {128 if plan.tiling.bm == 192 else 168} registers" in log


def test_the_hopper_kernel_stays_short():
    def lines_of_code(*names):
        lines = [line.strip() for name in names for line in (FOLDER / name).read_text().splitlines()]
        return sum(1 for line in lines if line and not line.startswith("//"))

    assert lines_of_code("hopper.cu", "schedule.cuh", "../include/tiles.cuh", "../include/ring.cuh") <= 255
    assert lines_of_code("store.cuh") <= 150
    assert lines_of_code("../include/ptx_hopper.cuh", "../include/ptx_common.cuh") <= 200


@pytest.mark.parametrize(("n", "k"), [(256, 65536), (200, 50_048)])
def test_a_small_result_with_a_very_long_k_fills_the_card_without_clusters(n, k):
    tiling = choose_tiling(H100, Side(256), Side(n), k, False)
    assert (tiling.bm, tiling.cluster) == (64, 1) and tiling.clusters(256, n) * tiling.parts >= 128


def test_each_split_of_partial_sums_is_whole_cache_lines():
    """reduce_splits.cu discards whole lines, and must not take a neighbour's with them."""
    assert [split_bytes(*shape) for shape in ((1, 1), (1, 32), (1, 33), (3, 9))] == [128, 128, 256, 256]


@pytest.mark.parametrize(
    ("tile", "rows", "cols", "band"),
    [
        pytest.param((128, 128), 16 * 128, 8 * 128, 4, id="square tiles make a square patch"),
        pytest.param((64, 256), 16 * 64, 8 * 256, 8, id="flat tiles are stacked higher"),
        pytest.param((128, 128), 9 * 128, 14 * 128, 5, id="no band of one is left over"),
        pytest.param((128, 128), 64 * 128, 2 * 128, 8, id="a narrow C needs more rows"),
        pytest.param((128, 128), 100, 9000, 1, id="one row"),
        pytest.param((128, 256), 8192, 8192, 16, id="many waves keep L2's band"),
    ],
)
def test_neighbouring_blocks_get_a_patch_of_tiles(tile, rows, cols, band):
    assert band_height(CARD, hopper_tiling(CARD, *tile), rows, cols) == band


@pytest.mark.parametrize(
    ("shape", "options", "is_late"),
    [
        ((1024, 2048, 8192), {}, True),
        ((1024, 2048, 512), {}, False),
        ((100, 16384, 8192), {}, False),
        ((1024, 2048, 8192), {"cluster": (2, 1, 1)}, False),
        ((1024, 1024, 8192), {"parts": 2}, True),
        ((256, 256, 65536), {"parts": 32}, False),
    ],
)
def test_the_next_kernel_waits_only_where_neighbours_can_gain(shape, options, is_late):
    assert starts_next_late(CARD, hopper_tiling(CARD, 128, 128, **options), *shape) == is_late


def test_a_negative_band_is_refused():
    with pytest.raises(ValueError, match="cannot be -1 tiles high"):
        make_plan(H100, SQUARE, hopper_tiling(CARD, 128, 128, band=-1))


def test_a_copy_of_a_rung_must_differ_from_it():
    with pytest.raises(ValueError, match="no changes"):
        RUNGS["naive"].with_text(RUNGS["naive"].path.read_text("utf-8"))
