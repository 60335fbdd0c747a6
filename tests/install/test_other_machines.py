"""Installing the wheel where NVIDIA's packages have no builds, among Colab's, and beside an old CUDA."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

from cuda_journal.journal.edition import Edition
from cuda_journal.journal.lesson import Lesson
from cuda_journal.notebook.needs import CannotRunHere, require
from cuda_journal.publish.pages.offers import Offers

ROOT = Path(__file__).parents[2]
NVIDIAS = re.compile(r"^(?:cuda-(?!journal)|nvidia-|numba-cuda|cupy)", re.MULTILINE)
COMPILE = """
from numba import cuda, float32
import cuda_journal.notebook

def twice(x):
    x[cuda.grid(1)] *= 2

assert ".entry" in cuda.compile_ptx(twice, (float32[:],), cc=(7, 5))[0]
"""


def run(*command, cwd=None, **options):
    ignored = ("PYTHONPATH", "PYTHONDONTWRITEBYTECODE", "VIRTUAL_ENV")
    environment = {name: value for name, value in os.environ.items() if name not in ignored}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def uv(*arguments, **options):
    return run(pytest.importorskip("uv").find_uv_bin(), *arguments, **options)


def environment_with(folder, pins):
    uv("venv", "--python", sys.executable, folder)
    uv(
        "pip",
        "install",
        "--python",
        folder,
        "--requirements",
        "-",
        *["--no-deps"] * ("@" in pins),
        input=pins,
    )
    return folder / "bin/python"


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    return Path(*WheelBuilder(str(ROOT)).build(directory=str(folder), versions=["standard"]))


def resolved(wheel, platform, python):
    options = ["--python-platform", platform, "--python-version", python, "--python", sys.executable]
    return uv("pip", "compile", "-", "--no-build", *options, input=f"cuda-journal[site] @ {wheel.as_uri()}")


@pytest.mark.installs
@pytest.mark.parametrize(("platform", "python"), [("x86_64-apple-darwin", "3.12"), ("linux", "3.15")])
def test_it_resolves_where_nvidia_has_no_builds(wheel, platform, python):
    pins = resolved(wheel, platform, python)
    assert "mkdocs==" in pins and not NVIDIAS.search(pins)


@pytest.mark.installs
def test_a_macs_packages_are_enough_to_record_a_new_entry_and_publish_it(wheel, tmp_path):
    pins = resolved(wheel, "aarch64-apple-darwin", "3.12")
    assert not NVIDIAS.search(pins)
    command = environment_with(tmp_path / "mac", pins).with_name("cuda-journal")
    run(command, "init", "notes", cwd=tmp_path)
    for words in (["new", "Mine"], ["record"], ["build", "--strict"]):
        run(command, *words, cwd=tmp_path / "notes")
    page = (tmp_path / "notes/site/lessons/mine/index.html").read_text("utf-8")
    assert "8.0 bytes for each element" in page


@pytest.mark.installs
def test_the_set_up_cell_leaves_numba_working_among_colabs_packages(wheel, tmp_path):
    python = environment_with(tmp_path / "colab", Path(__file__).with_name("colab.txt").read_text())
    (tmp_path / "a.py").write_text("print(1)")
    cell = Offers(wheel.name, None, None).setup_cell(Edition(Lesson(tmp_path / "a.py")))
    assert "Installed." in run(python, "-c", cell + COMPILE, cwd=wheel.parent)


@pytest.mark.installs
def test_the_tuned_kernels_compile_with_the_oldest_cuda(tmp_path):
    """The cuda12 extra keeps any CUDA 12 that is there already, such as the one that PyTorch brought."""
    cuda = ["cuda-toolkit[cccl,cudart,nvcc,nvrtc]==12.0.*", "cuda-bindings<13", "cupy-cuda12x>=14,<15"]
    packages = [f"-e {ROOT.as_uri()}", *cuda, "nvidia-cuda-nvdisasm", "pytest"]
    python = environment_with(tmp_path, "\n".join(packages))
    version = "from cuda.bindings import nvrtc; print(*nvrtc.nvrtcVersion()[1:])"
    assert run(python, "-c", version) == "12 0\n"
    tests = [
        "tests/gpu/test_every_kernel_compiles.py::test_it_compiles_with_no_warning_or_spill",
        "tests/matmul/test_planning.py::test_the_machine_code_is_what_was_meant",
    ]
    run(python, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-k", "not ladder", *tests, cwd=ROOT)


def test_in_colab_a_missing_gpu_points_to_the_runtime_menu(monkeypatch):
    monkeypatch.setattr("cuda_journal.needs.find_card", lambda: None)
    monkeypatch.setenv("COLAB_RELEASE_TAG", "release")
    with pytest.raises(CannotRunHere, match="Change runtime type"):
        require("gpu")
