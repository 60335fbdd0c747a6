"""NVRTC needs no GPU, so every kernel is compiled here for the architectures that it claims."""

import ast
import re
from pathlib import Path

import pytest
from cuda.bindings import nvrtc

import cuda_journal
from cuda_journal.gpu.compiler import Source, compile_with_log

# tests/install runs this again with a compiler from before Blackwell, on one card for each code path.
ARCHITECTURES = (75, 80, 86, 89, 90, 100, 120) if nvrtc.nvrtcVersion()[1:] >= (12, 8) else (75, 80, 90)
PACKAGE = Path(cuda_journal.__file__).parent
EXAMPLES = Path(__file__).parents[2] / "examples"


def claimed_targets(path):
    claim = re.search(r"^// Architectures: sm_(\d+)(a|\+|)$", path.read_text("utf-8"), re.MULTILINE)
    assert claim, f"{path.name} must state its architectures, as in `// Architectures: sm_80+`"
    oldest, suffix = claim.groups()
    if suffix == "+":
        return [f"sm_{arch}" for arch in ARCHITECTURES if arch >= int(oldest)]
    return [f"sm_{oldest}{suffix}"]


@pytest.mark.parametrize("path", sorted(PACKAGE.rglob("*.cu")), ids=lambda p: f"{p.parent.name}/{p.stem}")
def test_it_compiles_with_no_warning_or_spill(path):
    targets = claimed_targets(path)
    tuned = path.parent.name != "ladder"  # a rung is for reading, and need not be tuned for every card
    for target in targets if tuned else {targets[0], targets[-1]}:
        _, log = compile_with_log(Source.read(path), target)
        assert "warning" not in log, f"{target}: {log}"
        if tuned:
            assert set(re.findall(r"(\d+) bytes spill", log)) == {"0"}, f"{target}: {log}"


def inline_kernels():
    for lesson in sorted(EXAMPLES.glob("*.py")):
        for call in ast.walk(ast.parse(lesson.read_text("utf-8"))):
            if isinstance(call, ast.Call) and ast.unparse(call.func) in ("Kernel", "cp.RawKernel"):
                code = call.args[0]
                if isinstance(code, ast.Constant):
                    yield pytest.param(code.value, id=f"{lesson.stem}:{code.lineno}")


@pytest.mark.parametrize("code", list(inline_kernels()))
def test_kernels_in_lessons_compile_for_the_oldest_and_newest_card(code):
    for target in ("sm_75", "sm_120"):
        binary, _ = compile_with_log(Source(code), target)
        assert binary.startswith(b"\x7fELF")
