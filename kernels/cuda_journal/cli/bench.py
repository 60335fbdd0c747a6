"""`cuda-journal bench`: each operation beside its fastest peer."""

import json
from datetime import date
from importlib import import_module, metadata
from pathlib import Path
from typing import Any

import click

OPERATIONS = sorted(path.parent.name for path in Path(__file__).parents[1].glob("ops/*/benchmark.py"))
FORMAT_VERSION = 2  # as 1, but `sources` ignores comments and covers all that the benchmark uses


@click.command()
@click.argument("operations", nargs=-1, type=click.Choice(OPERATIONS), metavar="[OP]...")
@click.option(
    "--json", "json_path", type=click.Path(dir_okay=False, path_type=Path), help="Also save the rows here."
)
def bench(operations: tuple[str, ...], json_path: Path | None) -> None:
    """Race each operation against its fastest peer.

    A ratio above 1 means that ours is faster. With no names, runs every operation. With names, the JSON file
    keeps its rows for the others.
    """
    from cuda_journal.needs import unmet

    try:
        lack = unmet(["gpu"])
    except ValueError as error:
        raise click.ClickException(str(error)) from error
    if lack:
        raise click.ClickException(f"Benchmarks need {lack}. The site's benchmark page has recorded ones.")
    if json_path and not json_path.resolve().parent.is_dir():
        raise click.ClickException(f"There is no folder {json_path.parent} to write {json_path.name} in.")
    saved = _saved_rows(json_path) if json_path and operations else {}
    if unmet(["torch"]):
        click.echo("PyTorch is not installed, so the cases that race it are left out.")
    measured = {name: _run(name) for name in dict.fromkeys(operations or OPERATIONS)}
    if json_path:
        lines = (json.dumps(row) for rows in (saved | measured).values() for row in rows)
        json_path.write_text("[\n" + ",\n".join(lines) + "\n]\n", "utf-8")


def _saved_rows(path: Path) -> dict[str, list[dict[str, Any]]]:
    """By operation, in the file's order."""
    saved: dict[str, list[dict[str, Any]]] = {}
    try:
        text = path.read_text("utf-8-sig") if path.is_file() else ""
        for row in json.loads(text.strip() or "[]"):
            saved.setdefault(row["op"], []).append(row)
    except (OSError, ValueError, KeyError, TypeError) as error:
        advice = "Delete it, or name another file."
        raise click.ClickException(f"{path} cannot be read as benchmark rows ({error}). {advice}") from error
    return saved


def _run(name: str) -> list[dict[str, Any]]:
    import cupy as cp

    from cuda_journal.gpu.card import current_card
    from cuda_journal.journal.inputs import benchmark_digest

    card = current_card()
    provenance = {
        "format": FORMAT_VERSION,
        "card": card.name + (f", capped at sm_{card.arch}" if card.capped else ""),
        "driver": card.driver,
        "versions": f"cuBLAS {_cublas_version()}, CuPy {cp.__version__}{_pytorch_version()}",
        "date": date.today().isoformat(),
        "sources": benchmark_digest(name),
    }
    click.echo(f"{name} on {provenance['card']}\n{'':50}{'peer':18}{'burst':>21}{'sustained':>23}")
    rows = []
    for contest in import_module(f"cuda_journal.ops.{name}.benchmark").contests():
        row = {"op": name, **contest.run(), **provenance}
        figures = (
            f"{row[kind + 'ours']:6.0f} vs {row[kind + 'theirs']:4.0f} {row[kind + 'ratio']:5.2f}x"
            for kind in ("", "sustained_")
        )
        click.echo(f"{row['group']:25}{row['case']:25}{row['peer']:18}{'  '.join(figures)} {row['unit']}")
        rows.append(row)
        cp.get_default_memory_pool().free_all_blocks()
    return rows


def _pytorch_version() -> str:
    try:
        return f", PyTorch {metadata.version('torch')}"
    except metadata.PackageNotFoundError:
        return ""


def _cublas_version() -> str:
    import cupy as cp

    version = cp.cuda.cublas.getVersion(cp.cuda.Device().cublas_handle)
    return f"{version // 10000}.{version // 100 % 100}"
