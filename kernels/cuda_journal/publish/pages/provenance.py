"""The words that say where an edition's outputs came from."""

from html import escape

from cuda_journal.journal.edition import Edition
from cuda_journal.journal.recording import NO_CARD, Provenance


def provenance_html(edition: Edition, links: str = "") -> str:
    """A box naming the card, the versions and the date, then a banner if the run is stale or missing."""
    headline, *lines = _account(edition)
    if edition.lacking and edition.state in ("recorded", "stale", "unrun"):
        lines.append(f"Not run at build time: it needs {edition.lacking}.")
    lines += [edition.remark] * bool(edition.remark)
    text = f"<p><strong>{escape(headline)}</strong></p>" + "".join(f"<p>{escape(line)}</p>" for line in lines)
    box = f'<aside class="cj-provenance" data-search-exclude><div>{text}</div>{links}</aside>'
    return box + _banner(edition)


def _account(edition: Edition) -> list[str]:
    if edition.state == "saved":
        return ["Not run here", "These outputs were saved with the notebook, on a machine that is not known."]
    if edition.state == "simulated":
        return ["Simulated on the CPU", "No GPU has run it, so any times that it prints are not a GPU's."]
    if edition.state == "failed":
        return ["No output"]
    if edition.run is None:
        return ["Not run yet"]
    run = edition.run.provenance
    where = f"{run.cpu or 'a CPU'}, with no GPU" if run.card == NO_CARD else run.card
    return [
        f"{'Run at build time' if edition.is_live else 'Recorded'} on {where}",
        " · ".join(_particulars(run)),
    ]


def _particulars(run: Provenance) -> list[str]:
    facts = [run.date]
    if run.card != NO_CARD:
        cap = f" capped at sm_{run.arch}" if run.arch != run.capability else ""
        facts += [f"sm_{run.capability}{cap}", f"driver {run.driver} (CUDA {run.cuda})"]
    return facts + [f"{name} {version}" for name, version in sorted(run.versions.items())]


def _banner(edition: Edition) -> str:
    if not edition.problems or edition.state not in ("stale", "unrun"):
        return ""
    if edition.run:
        title, meaning = "This recording is stale", "The outputs below came from earlier code"
    else:
        title, meaning = "This entry has no recording", "Its code is shown without outputs"
    reasons = list(edition.problems)
    if len(reasons) > 3:  # a long list would fill a phone's screen
        reasons[2:] = [f"and {len(reasons) - 2} more, which cuda-journal status lists"]
    return (
        '<div class="admonition warning cj-stale" data-search-exclude>'
        f'<p class="admonition-title">{title}</p><p>{meaning}: {escape("; ".join(reasons))}. '
        f"To mend that, run <code>cuda-journal record {escape(edition.part.name)}</code>.</p></div>"
    )
