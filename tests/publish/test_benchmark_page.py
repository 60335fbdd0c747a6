import json
from pathlib import Path
from types import SimpleNamespace

import pytest
from bs4 import BeautifulSoup

from cuda_journal.journal.inputs import benchmark_digest
from cuda_journal.publish.extras.benchmark_headlines import headlines_markdown
from cuda_journal.publish.extras.benchmark_page import (
    Benchmarks,
    figure_html,
    results_markdown,
    stale_operations,
)

ROOT = Path(__file__).parents[2]
SOURCES = benchmark_digest("matmul")


def row(case, ratio, **changes):
    run = {"card": "<card>", "date": "", "driver": "", "versions": "", "sources": SOURCES}
    speeds = {"ours": 100 * ratio, "theirs": 100, "ratio": ratio}
    sustained = {f"sustained_{key}": value for key, value in speeds.items()}
    return {
        "op": "matmul",
        "group": "g",
        "case": case,
        "peer": "cuBLAS",
        "unit": "u",
        **run,
        **speeds,
        **sustained,
        **changes,
    }


def test_losses_are_shown_and_count_in_the_mean():
    page = results_markdown([row("win", 2.0), row("tie", 1.0), row("loss", 0.256)])
    assert "| loss | 0.26× | 0.26× | 25.6 / 25.6 | 100 / 100 |" in page.replace("&nbsp;", " ")
    assert "| Geometric mean | 0.80× | 0.80× |" in page
    assert "&lt;card&gt;" in page


def test_no_mean_mixes_peers_and_no_column_mixes_units():
    rows = [row("a|b", 1.0), row("a|b", 8.0, peer="<slow>"), row("c", 1.0, unit="GB/s")]
    page = results_markdown(rows)
    assert "Geometric" not in page
    assert page.count("| Against ") == 3 and "Ours, GB/s" in page
    assert "<slow>" not in page and "a|b" not in page


def test_the_chart_has_every_loss_and_no_win_over_a_slower_peer():
    rows = [row("a", 1.0), row("a", 0.125, group="old kernel"), row("a", 30.0, peer="slow"), row("b", 2.0)]
    chart = BeautifulSoup(
        figure_html([row("x", 0.5, op="new", peer="<p>"), *rows], "", stale=True), "html.parser"
    )
    assert [link.text for link in chart("a")] == ["matmul vs cuBLAS", "new vs <p>"]
    assert [median.text for median in chart("b")] == ["1.00×", "0.50×"]
    dots = [(dot["cx"], dot.has_attr("class")) for dot in chart("circle")]
    assert dots == [("75.0%", False), ("0.0%", True), ("100.0%", False), ("50.0%", True)]
    assert chart.select_one(".cj-par")["x1"] == "75.0%"
    assert "changed since" in chart.figcaption.text


def test_the_headline_is_the_surveys_mean_and_its_worst_case():
    rows = [row("a", 2.0, group="survey: decode"), row("b", 0.32, group="survey: batch"), row("c", 9.0)]
    assert headlines_markdown(rows).splitlines()[2].endswith("language models | 2 | 0.80× | 0.32× | cuBLAS |")


def test_the_readmes_figures_are_the_recorded_ones():
    rows = json.loads((ROOT / "docs/benchmarks.json").read_text("utf-8"))
    table = headlines_markdown(rows)
    assert table in (ROOT / "README.md").read_text("utf-8"), f"The README's table should be:\n{table}"


def test_figures_from_other_code_are_stale():
    assert stale_operations([row("a", 1.0)], ROOT) == []
    assert stale_operations([row("a", 1.0), row("b", 1.0, sources="something else")], ROOT) == ["matmul"]
    assert stale_operations([row("b", 1.0, sources="of another release")], ROOT / "docs") == []


def test_a_banner_above_the_headlines_names_what_to_measure_again(tmp_path, caplog):
    (tmp_path / "benchmarks.json").write_text(json.dumps([row("a", 1.0), row("b", 1.0, op="scan")]))
    config = SimpleNamespace(strict=True, docs_dir=tmp_path, config_file_path=ROOT / "mkdocs.yml")
    page = SimpleNamespace(file=SimpleNamespace(src_uri="benchmarks.md"), url="benchmarks/")
    text = Benchmarks(config).markdown("<!-- headlines -->\n<!-- results -->", page, None)
    assert text.startswith('!!! warning "The figures for scan are stale"') and text.count("!!!") == 1
    assert all("cuda-journal bench scan --json docs/benchmarks.json" in said for said in (text, caplog.text))


def test_the_recorded_benchmarks_are_fresh():
    if stale := stale_operations(json.loads((ROOT / "docs/benchmarks.json").read_text("utf-8")), ROOT):
        pytest.xfail(
            f"stale: run `cuda-journal bench {' '.join(stale)} --json docs/benchmarks.json` on a GPU"
        )
