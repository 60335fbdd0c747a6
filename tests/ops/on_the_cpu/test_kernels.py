"""The checker runs every kernel of ops/, so their results and their barriers are tested with no GPU."""

import functools
import shutil

import pytest

pytest.importorskip("cupy")

from cuda_journal.gpu.signature import kernels_in

from . import attending, more_patterns, patterns, products, training, tuned_matmul  # noqa: F401
from .harness import CASES, OPS, Faulted, run_case

NEEDS_A_CLUSTER = {(OPS / "matmul/ladder/clusters.cu", "matmul")}
# A case, the text that goes, and its file if that is not the case's. A number counts among equal texts.
REMOVALS = [
    ("transpose/ladder/padded_tile.cu", "__syncthreads();"),
    ("transpose/big_tiles.cu", "__syncthreads();"),
    ("reduction/ladder/shared_tree.cu", "__syncthreads();"),
    ("reduction/vector_loads.cu sum", "__syncthreads();", 0, "include/block_reduce.cuh"),
    ("histogram/ladder/private_counts.cu", "__syncthreads();"),
    ("histogram/lane_counts.cu", "__syncthreads();", 1),
    ("scan/look_back.cu", "__syncthreads();"),
    ("scan/ladder/chain.cu", "__syncthreads();", 0, "scan/notes.cuh"),
    ("convolution/column_strips.cu", "__syncthreads();"),
    ("stencil/ladder/halo_tile.cu", "__syncthreads();"),
    ("sorting/one_sweep.cu", "__syncwarp();", 1, "sorting/tile.cuh"),
    ("sparse/equal_shares.cu", "__syncthreads();"),
    ("softmax/short_rows.cu short", "__syncthreads();", 1),
    ("softmax/row_in_cluster.cu", "__cluster_barrier_wait();", 1),
    ("int4_matmul/fragments.cu", "__syncthreads();"),
    ("rms_norm/backward.cu by_lanes", "__syncthreads();"),
    ("attention/warps.cu causal", "wait_for_copies<0>();"),
    ("attention/hopper.cu", "wgmma_wait<0>(sums);"),
    ("matmul/ladder/shared_tiles.cu", "__syncthreads();", 1),
    ("matmul/ladder/async_stages.cu", "wait_for_copies<STAGES - 2>();"),
    ("matmul/ladder/wgmma.cu", "barrier_wait(full[step % STAGES], step / STAGES % 2);"),
    ("matmul/hopper.cu plain", "barrier_wait(shared.empty[ring.stage], ring.parity ^ 1);"),
    ("matmul/hopper.cu plain", "wgmma_wait_for_previous();"),
    ("matmul/hopper.cu swapped", "fence_for_tma();", 0, "matmul/store.cuh"),
    ("matmul/hopper.cu split", "__syncwarp();", 0, "matmul/reduce_splits.cu"),
]

launched_by = functools.cache(run_case)


@pytest.mark.parametrize("label", CASES)
def test_it_has_no_fault_and_agrees_with_numpy(label):
    assert (OPS / CASES[label][0]) in {path for path, _ in launched_by(label)}


def test_every_kernel_has_a_case():
    kernels = {(path, name) for path in OPS.rglob("*.cu") for name in kernels_in(path.read_text("utf-8"))}
    assert {path for path, _ in kernels} == set(OPS.rglob("*.cu"))
    assert kernels - set().union(*map(launched_by, CASES)) == NEEDS_A_CLUSTER


@pytest.mark.parametrize("removal", REMOVALS, ids=lambda removal: " ".join(removal[:2]))
def test_without_a_barrier_or_a_wait_it_races(removal, tmp_path):
    label, text, count, file = (*removal, *(0, CASES[removal[0]][0])[len(removal) - 2 :])
    path = shutil.copytree(OPS, tmp_path / "ops", ignore=shutil.ignore_patterns("*.py*")) / file
    pieces = path.read_text("utf-8").split(text)
    assert len(pieces) > count + 1
    path.write_text(text.join(pieces[: count + 1]) + ";" + text.join(pieces[count + 1 :]), "utf-8")
    with pytest.raises(Faulted) as raised:
        run_case(label, tmp_path / "ops")
    assert raised.value.fault.kind == "race", raised.value
