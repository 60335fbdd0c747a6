"""Draws the home page's chart and fills docs/benchmarks.md, from `cuda-journal bench`."""

import json
import logging
import re
import statistics
from html import escape
from pathlib import Path

from mkdocs.structure.files import Files
from mkdocs.structure.pages import Page
from mkdocs.utils import get_relative_url

from cuda_journal.journal.errors import JournalError
from cuda_journal.journal.fingerprint import engine_in
from cuda_journal.journal.inputs import benchmark_digest
from cuda_journal.notebook.show.charts import number
from cuda_journal.publish.extras import Extra
from cuda_journal.publish.extras.benchmark_chart import Row, by_operation, chart_html, grouped
from cuda_journal.publish.extras.benchmark_headlines import as_text, headlines_markdown

TABLES, CHART, HEADLINES = "<!-- results -->", "<!-- chart -->", "<!-- headlines -->"
RESULTS = "benchmarks.json"
REMEDY = f"cuda-journal bench --json docs/{RESULTS}"
log = logging.getLogger("mkdocs.plugins.cuda_journal")


class Benchmarks(Extra):
    def markdown(self, markdown: str, page: Page, files: Files) -> str:
        if page.file.src_uri not in ("index.md", "benchmarks.md") or not (
            TABLES in markdown or CHART in markdown
        ):
            return markdown
        complain = log.warning if self.config.strict else log.info
        path = Path(self.config.docs_dir) / RESULTS
        try:
            rows = json.loads(path.read_text("utf-8-sig")) if path.is_file() else []
            if not rows:
                complain(f"There are no benchmarks. Run: {REMEDY}")
                return markdown.replace(CHART, "No benchmarks have been recorded.").replace(TABLES, "")
            tables = results_markdown(rows)
            stale = stale_operations(rows, Path(self.config.config_file_path).resolve().parent)
            if stale:
                title = f"The figures for {as_text(', '.join(stale))} are stale"
                remedy = REMEDY.replace("--json", f"{as_text(' '.join(stale))} --json")
                complain(f"{title}. Run: {remedy}")
                banner = (
                    f'!!! warning "{title}"\n    They came from earlier code. To mend that, run `{remedy}`.'
                )
                first = HEADLINES if HEADLINES in markdown else TABLES
                markdown = markdown.replace(first, f"{banner}\n\n{first}")
            figure = figure_html(rows, get_relative_url("benchmarks/", page.url), stale=bool(stale))
            markdown = markdown.replace(HEADLINES, headlines_markdown(rows))
        except (ValueError, KeyError, TypeError) as error:
            raise JournalError(f"docs/{RESULTS} is damaged ({error!r}). Run: {REMEDY}") from error
        return markdown.replace(TABLES, tables).replace(CHART, figure)

    def html(self, content: str, page: Page, files: Files) -> str:
        """Marks the tables of results, which a phone lays out with each case above its figures."""
        return re.sub(r"<table(?=>\s*<thead>\s*<tr>\s*<th[^>]*>Against )", "<table data-results", content)


def stale_operations(rows: list[Row], root: Path) -> list[str]:
    """None in a journal that holds no engine: its figures name their date and versions."""
    engine = engine_in(root)
    recorded = {(row["op"], row["sources"]) for row in rows}
    return sorted({op for op, sources in recorded if engine and sources != benchmark_digest(op, engine)})


def figure_html(rows: list[Row], tables_url: str, *, stale: bool = False) -> str:
    changed = " <strong>The code has changed since.</strong>" * stale
    return (
        '<figure class="cj-headline" data-search-exclude="true">'
        "<div><strong>Our kernels’ speed (1× is a tie)</strong></div>"
        f"{chart_html(rows, tables_url)}<figcaption>A dot for each case, against its fastest peer; hollow "
        f"ones are losses. Short bursts on {_every(rows, 'card')}.{changed}</figcaption></figure>"
    )


def results_markdown(rows: list[Row]) -> str:
    parts = [
        f'<div class="cj-provenance"><div><p><strong>Recorded on {_every(rows, "card")}</strong></p>'
        f"<p>{_every(rows, 'date')} · driver {_every(rows, 'driver')} · {_every(rows, 'versions')}</p></div>"
        f'<a class="cj-download" href="../{RESULTS}" download>Download JSON</a></div>'
    ]
    for op, cases in by_operation(rows).items():
        parts.append(f"## `{op}`")
        for group, members in grouped(cases, "group").items():
            parts.append(f"### {as_text(group)}")
            for rivals in grouped(members, "peer").values():
                parts += map(_table, grouped(rivals, "unit").values())
    return "\n\n".join(parts)


def _every(rows: list[Row], key: str) -> str:
    return escape(" and ".join(grouped(rows, key)))


def _table(rows: list[Row]) -> str:
    """Of one peer and one unit, so that a mean has a meaning."""
    peer, unit = as_text(rows[0]["peer"]), as_text(rows[0]["unit"])
    lines = [f"| Against {peer} | Burst | Sustained | Ours, {unit} | Theirs |", "|:--|--:|--:|--:|--:|"]
    for row in rows:
        ratios = (_ratio(row[key]) for key in ("ratio", "sustained_ratio"))
        speeds = (
            f"{number(row[side])}&nbsp;/&nbsp;{number(row['sustained_' + side])}"
            for side in ("ours", "theirs")
        )
        lines.append(f"| {' | '.join([as_text(row['case']), *ratios, *speeds])} |")
    if len(rows) > 2:
        means = (statistics.geometric_mean(row[key] for row in rows) for key in ("ratio", "sustained_ratio"))
        lines.append(f"| Geometric mean | {' | '.join(map(_ratio, means))} | | |")
    return "\n".join(lines)


def _ratio(ratio: float) -> str:
    return f"**{ratio:.2f}×**" if round(ratio, 2) > 1 else f"{ratio:.2f}×"
