"""matmul's results on the card, on each architecture's kernel."""

import threading
from functools import partial

import numpy as np
import pytest

cp = pytest.importorskip("cupy")

from cuda_journal import matmul  # noqa: E402
from cuda_journal.gpu.card import current_card  # noqa: E402
from cuda_journal.gpu.timing import keep_busy  # noqa: E402
from cuda_journal.ops.matmul import FOLDER, matmul_with, multiply, plan  # noqa: E402
from cuda_journal.ops.matmul.costs import candidates  # noqa: E402
from cuda_journal.ops.matmul.ladder import RUNGS  # noqa: E402
from cuda_journal.ops.matmul.launches import machine_of  # noqa: E402
from cuda_journal.ops.matmul.tiling import Side, hopper_tiling  # noqa: E402

pytestmark = pytest.mark.gpu


@pytest.fixture
def hopper():
    card = current_card()
    if not card.is_hopper:
        pytest.skip("needs Hopper")
    return card


def exact(a, b):
    return a.astype(np.float64) @ b.astype(np.float64)


def check(arrays, m, n, k, layouts=("plain",) * 3, dtype="float16", run=matmul):
    a, b = arrays.normal(m, k, dtype=dtype), arrays.normal(k, n, dtype=dtype)
    out, around = arrays.guarded_output(m, n, dtype, layouts[2])
    run(arrays.place(a, layouts[0])[0], arrays.place(b, layouts[1])[0], out=out)
    arrays.assert_result(out, around, exact(a, b))


@pytest.mark.parametrize("seed", range(12))
def test_random_shapes_and_layouts(arrays, every_path, seed):
    rng = np.random.default_rng(seed)
    for _ in range(3):
        m, n, k = (int(2 ** rng.uniform(0, 10.5)) for _ in range(3))
        check(arrays, m, n, k, rng.choice(arrays.LAYOUTS, 3), "bfloat16" if seed % 3 == 0 else "float16")


@pytest.mark.parametrize(
    "shape",
    [
        pytest.param((1, 1, 1), id="one element"),
        pytest.param((256, 16, 128), id="N is 16"),
        pytest.param((300, 200, 64 * 5), id="odd count of k tiles"),
        pytest.param((128 * 17, 256 * 9, 64 * 3), id="odd count of tiles, several per block"),
        pytest.param((40, 72, 20001), id="split K"),
        pytest.param((3, 5001, 7), id="thin"),
    ],
)
def test_shapes_that_have_broken_other_kernels(arrays, every_path, shape):
    check(arrays, *shape)


@pytest.mark.parametrize("seed", range(64))
def test_any_hopper_tiling(arrays, hopper, seed):
    """Whatever the rule might choose must be right, with a bias, and an epilogue that knows its place."""
    rng = np.random.default_rng(seed)
    layouts = [*rng.choice(["padded", "transposed"], 2), rng.choice(["padded", "padded", "shifted"])]
    split = seed % 2
    m, n = (int(rng.integers(1, 400 if split else 3000)) for _ in range(2))
    n, k = n + -n % 8 * (seed % 4 < 2), int(rng.choice([700, 9000] if split else [50, 130, 700]))
    sides = Side(m, layouts[0] == "padded"), Side(n, layouts[1] == "transposed")
    table = candidates(machine_of(hopper, 0), *sides, k, plain=False)
    index = rng.choice(np.flatnonzero((table.cluster_k * table.parts > 1) == split))
    a, b, bias = arrays.normal(m, k), arrays.normal(k, n), arrays.normal(n)
    out, around = arrays.guarded_output(m, n, layout=layouts[2])
    inputs = arrays.place(a, layouts[0])[0], arrays.place(b, layouts[1])[0]
    options = {"bias": cp.asarray(bias), "epilogue": "x + row % 7 - col % 5"} if seed % 3 else {}
    source = "#define WATCHDOG 1\n" + (FOLDER / "hopper.cu").read_text()
    matmul_with(source, *inputs, out=out, tiling=table.tiling(index, hopper, *sides), **options)
    row, col = np.indices((m, n))
    arrays.assert_result(
        out, around, exact(a, b) + (bias.astype(float) + row % 7 - col % 5 if options else 0)
    )


@pytest.mark.parametrize(("cluster", "parts"), [((1, 1, 1), 1), ((2, 1, 2), 1), ((1, 2, 1), 3)])
@pytest.mark.parametrize("swapped", [False, True])
def test_the_tallest_tiles(arrays, hopper, cluster, parts, swapped):
    """With so few steps, the producer finishes first, and must not take its registers back too soon."""
    tiling = hopper_tiling(hopper, 256, 160, cluster=cluster, parts=parts, swapped=swapped, b_k_major=swapped)
    k = 64 * cluster[2] * parts - 8
    check(arrays, 700, 523, k, ["padded"] * 3, run=partial(matmul_with, None, tiling=tiling))


@pytest.mark.parametrize("band", [1, 3, 4, 10**9])
def test_every_order_of_tiles_covers_c(arrays, hopper, band):
    tiling = hopper_tiling(hopper, 64, 64, band=band)
    check(arrays, 1100, 900, 72, ["padded"] * 3, run=partial(matmul_with, None, tiling=tiling))


@pytest.mark.parametrize("n", range(5, 9))
def test_partial_sums_whose_rows_end_mid_quad(arrays, every_path, n):
    check(arrays, 13, n, 40_000)


def gelu(x):
    return 0.5 * x * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)))


EPILOGUES = {
    None: lambda x, row, col: x,
    "relu": lambda x, row, col: np.maximum(x, 0),
    "gelu": lambda x, row, col: gelu(x),
    "x > 0 ? x : 0.1f * x  // leaky": lambda x, row, col: np.where(x > 0, x, 0.1 * x),
    "col <= row ? x : row - 2 * col": lambda x, row, col: np.where(col <= row, x, row - 2 * col),
}


@pytest.mark.parametrize("k", [0, 72, 9000], ids=["K is 0", "direct", "split K"])
@pytest.mark.parametrize("epilogue", EPILOGUES, ids=["none", "relu", "gelu", "leaky", "position"])
def test_bias_and_epilogue(arrays, every_path, epilogue, k):
    m, n = 150, 203
    a, b = arrays.normal(m, k), arrays.normal(k, n)
    bias = arrays.normal(2 * n, dtype="float32" if epilogue == "relu" else "float16")
    out, around = arrays.guarded_output(m, n, layout="padded")
    matmul(cp.asarray(a), cp.asarray(b), out=out, bias=cp.asarray(bias)[::2], epilogue=epilogue)
    arrays.assert_result(out, around, EPILOGUES[epilogue](exact(a, b) + bias[::2], *np.indices((m, n))))


def test_bias_on_wide_tiles(arrays, every_path):
    a, b, bias = arrays.normal(4000, 320), arrays.normal(320, 4000), arrays.normal(4000)
    out, around = arrays.guarded_output(4000, 4000)
    matmul(cp.asarray(a), cp.asarray(b), out=out, bias=cp.asarray(bias), epilogue="gelu")
    arrays.assert_result(out, around, gelu(exact(a, b) + bias))


@pytest.mark.parametrize("shape", [(0, 5, 3), (5, 0, 3), (5, 3, 0)])
def test_empty_sides(shape):
    m, n, k = shape
    result = matmul(cp.ones((m, k), cp.float16), cp.ones((k, n), cp.float16))
    np.testing.assert_array_equal(result.get(), np.zeros((m, n), np.float16), strict=True)


def test_a_broadcast_operand(arrays):
    row, b = arrays.normal(1, 96), arrays.normal(96, 40)
    out, around = arrays.guarded_output(70, 40)
    matmul(cp.broadcast_to(cp.asarray(row), (70, 96)), cp.asarray(b), out=out)
    arrays.assert_result(out, around, exact(row.repeat(70, 0), b))


def test_sides_longer_than_one_launch_takes(arrays, every_path, monkeypatch):
    monkeypatch.setattr(plan, "LONGEST_SIDE", 256)
    multiply._job.cache_clear()
    a, b, bias = arrays.normal(600, 530), arrays.normal(530, 301), arrays.normal(301)
    out, around = arrays.guarded_output(600, 301)
    matmul(cp.asarray(a), cp.asarray(b), out=out, bias=cp.asarray(bias), epilogue="x + row - col")
    row, col = np.indices(out.shape)
    arrays.assert_result(out, around, exact(a, b) + bias + row - col)


@pytest.mark.parametrize(
    "shape", [(46400, 46401, 8), (46400, 8, 46401), (2**31 + 9, 1, 1)], ids=["out", "a", "one side"]
)
def test_arrays_past_2_to_the_31(every_path, shape):
    if cp.cuda.Device().mem_info[0] < 12e9:
        pytest.skip("needs 12 GB of free memory")
    m, n, k = shape
    # Small integers make every sum exact. Only the ends are non-zero, where an index would overflow.
    rng = np.random.default_rng(0)
    ends, b = (
        rng.integers(-1, 2, (2, 40, k)).astype(np.float16),
        rng.integers(-1, 2, (k, n)).astype(np.float16),
    )
    a, out = cp.zeros((m, k), cp.float16), cp.full((m, n), cp.nan, cp.float16)
    a[:40], a[-40:] = cp.asarray(ends[0]), cp.asarray(ends[1])
    matmul(a, cp.asarray(b), out=out)
    np.testing.assert_array_equal([out[:40].get(), out[-40:].get()], exact(ends, b))
    assert not any(part.any() for part in cp.array_split(out[40:-40], 8))
    del a, out
    cp.get_default_memory_pool().free_all_blocks()


@pytest.mark.parametrize("shape", [(2304, 4352, 448), (96, 200, 30000)], ids=["persistent", "split K"])
def test_the_same_bits_on_every_run(arrays, every_path, shape):
    m, n, k = shape
    a, b = cp.asarray(arrays.normal(m, k)), cp.asarray(arrays.normal(k, n))
    first, *others = [matmul(a, b) for _ in range(20)]
    assert all(cp.array_equal(first, other) for other in others)


def test_each_product_sees_the_one_before(arrays):
    """Hopper starts a kernel early, so a chain would read stale data if it failed to wait."""
    start = arrays.normal(1000, 1001)
    shift = cp.asarray(np.roll(np.eye(1001, dtype=np.float16), 1, axis=1))
    x, y = cp.asarray(start), cp.empty(start.shape, cp.float16)
    matmul(x, shift, out=y)
    keep_busy(0.01)
    for _ in range(20):
        matmul(x, shift, out=y)
        x, y = y, x
    np.testing.assert_array_equal(x.get(), np.roll(start, 20, axis=1))


def test_it_queues_on_the_current_stream_and_does_not_wait():
    a, out = cp.zeros((64, 4096), cp.float16), cp.zeros((64, 64), cp.float16)
    cp.cuda.Device().synchronize()
    with cp.cuda.Stream(non_blocking=True) as stream:
        for value in (1, 2):  # the first turn compiles and allocates
            keep_busy(0.5)
            a.fill(value)
            matmul(a, a.T, out=out)
            still_running = not stream.done
            stream.synchronize()
    assert still_running
    assert (out == 4 * 4096).all()


def test_from_another_thread():
    a, out, results = cp.ones((32, 32), cp.float16), cp.empty((32, 32), cp.float16), []
    matmul(a, a)  # with the kernel loaded and nothing to allocate, no other call gives the thread a context
    thread = threading.Thread(target=lambda: results.append(matmul(a, a, out=out)))
    thread.start()
    thread.join()
    assert (results[0] == 32).all()


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_pytorch_tensors(dtype):
    torch = pytest.importorskip("torch")
    a, b, out = (
        torch.randint(-2, 3, s).to("cuda", getattr(torch, dtype)) for s in ((50, 40), (30, 40), (50, 30))
    )
    assert matmul(a, b.T, out=out) is out
    assert torch.equal(out.cpu().double(), a.cpu().double() @ b.cpu().double().T)


@pytest.mark.parametrize("name", RUNGS)
def test_ladder_rung(arrays, name):
    from cuda_journal.needs import unmet

    rung = RUNGS[name]
    if lack := unmet([rung.need]):
        pytest.skip(f"needs {lack}")
    shapes = [(1, 2, 8), (130, 258, 200), (2200, 2310, 328)]
    for m, n, k in shapes + ([(131, 67, 45), (5, 132, 36)] if rung.dtype == "float32" else []):
        a, b = arrays.normal(m, k, dtype=rung.dtype), arrays.normal(k, n, dtype=rung.dtype)
        out, around = arrays.guarded_output(m, n, rung.dtype)
        b_on_gpu = arrays.place(b)[0] if rung.dtype == "float32" else arrays.place(b.T)[0].T
        rung(arrays.place(a)[0], b_on_gpu, out)
        arrays.assert_result(out, around, exact(a, b))
