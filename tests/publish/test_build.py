"""Where a build gets its outputs, and when it refuses."""

import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from cuda_journal.journal.edition import Edition
from cuda_journal.journal.journal import Journal
from cuda_journal.journal.lesson import Lesson
from cuda_journal.journal.press import Press
from cuda_journal.journal.recording import Fingerprint, Provenance, Recording
from cuda_journal.publish.pages.provenance import provenance_html

LESSON = "examples/tour.py"


@pytest.fixture(scope="module")
def original(new_site):
    journal = new_site()
    journal.write("examples/data.txt", "recorded")
    first = "import os\nfrom pathlib import Path\nprint(Path('data.txt').read_text())"
    journal.lesson("tour", first, "x = 1\nprint('x is', x)", "print('twice', 2 * x)")
    journal.run("record")
    return journal


@pytest.fixture
def with_a_card(monkeypatch):
    """Only the choice to run live sees this card, so the pages still name what really ran them."""
    monkeypatch.setattr("cuda_journal.journal.press.find_card", lambda: SimpleNamespace(name="a card"))


def outputs(article):
    return [output.get_text().strip() for output in article.select(".cj-output")]


def test_without_a_gpu_recordings_are_used_with_todays_prose(recorded, monkeypatch):
    monkeypatch.setattr("cuda_journal.journal.press.find_card", lambda: None)
    recorded.edit(LESSON, "A lesson", "A new title")
    assert "Building from recordings: there is no GPU" in recorded.run("build", "--strict")
    article = recorded.page("lessons/tour").article
    assert "A new title" in article.h1.get_text()
    assert outputs(article) == ["recorded", "x is 1", "twice 2"]


def test_a_banner_counts_the_changes_that_it_has_no_room_for(site):
    for name in "abcde":
        site.write(f"examples/{name}.txt", "old")
    site.lesson("reader", "print([open(f'{name}.txt').read() for name in 'abcde'])")
    site.run("record")
    for name in "abcde":
        site.write(f"examples/{name}.txt", "new")
    site.run("build", "--recorded")
    banner = site.page("lessons/reader").select_one(".cj-stale").get_text()
    assert "b.txt changed; and 3 more" in banner and "c.txt" not in banner


def test_changed_code_never_gets_an_old_output(recorded):
    recorded.edit(LESSON, "x = 1", "x = 5")
    recorded.lesson("draft", "print('never ran')")
    recorded.run("build", "--recorded")

    article = recorded.page("lessons/tour").article
    assert "code cells changed" in article.select_one(".cj-stale").get_text()
    assert outputs(article) == ["recorded", "twice 2"]
    assert "Old output" in article.select(".cj-output")[1].find_previous_sibling().get_text()
    download = json.loads((recorded.root / "site/lessons/tour/tour.ipynb").read_text(encoding="utf-8"))
    assert [len(cell["outputs"]) for cell in download["cells"][1:] if "outputs" in cell] == [1, 0, 0]
    assert "has no recording" in recorded.page("lessons/draft").select_one(".cj-stale").get_text()

    assert "missing recording: draft, tour" in recorded.run("build", "--recorded", "--strict", exits=1)
    assert recorded.page("lessons/tour").article == article


@pytest.mark.parametrize(
    "link", ["[gone](gone.py)", "![gone](figures/gone.svg)", "[a](../docs/index.md#gone)"]
)
def test_a_broken_link_fails_a_strict_build(recorded, link):
    recorded.edit(LESSON, "# # A lesson", f"# # A lesson\n#\n# {link}")
    assert "gone" in recorded.run("build", "--recorded", "--strict", exits=1)


def test_a_live_build_runs_lessons_and_leaves_recordings_alone(recorded, with_a_card):
    before = recorded.recording("tour")
    recorded.write("examples/data.txt", "live")
    recorded.edit(LESSON, "2 * x", "os.environ['CUDA_JOURNAL_REFERENCE_CARD']")
    recorded.run("build", "--strict")
    article = recorded.page("lessons/tour").article
    reference = before["metadata"]["cuda_journal"]["provenance"]["card"]
    assert outputs(article) == ["live", "x is 1", f"twice {reference}"]
    assert "Run at build time" in article.select_one(".cj-provenance").get_text()
    assert recorded.recording("tour") == before


def test_a_live_build_falls_back_on_the_recording_for_an_unmet_need(recorded, with_a_card, monkeypatch):
    monkeypatch.setattr("cuda_journal.journal.part.unmet", lambda needs: "nvcc")
    assert "needs nvcc; recorded on" in recorded.run("build", "--strict")
    assert "it needs nvcc" in recorded.page("lessons/tour").select_one(".cj-provenance").get_text()


def test_a_failing_cell_fails_a_live_build(recorded, with_a_card):
    recorded.edit(LESSON, "2 * x", "x / 0")
    assert "tour.py:14, code cell 3: ZeroDivisionError" in recorded.run("build", exits=1)


def test_a_rebuild_reruns_only_what_changed(recorded, with_a_card):
    press = Press()

    def run():
        return next(iter(press.editions(Journal(recorded.root)).values()))[0].run

    first = run()
    recorded.edit(LESSON, "A lesson", "New prose")
    assert run() is first
    recorded.write("examples/data.txt", "edited")
    assert run().cells[0].outputs[0].text == "edited\n"


@pytest.mark.parametrize(("arch", "shown"), [(89, "sm_89 · driver"), (75, "sm_89 capped at sm_75 · driver")])
def test_a_cards_provenance_is_shown_as_text(arch, shown):
    provenance = Provenance("<b>Card</b>", 89, arch, "580.1", "13.0", {"CuPy": "14.2"}, "2026-01-02", 1.0)
    run = Recording([], provenance, Fingerprint("", {}))
    box = provenance_html(Edition(Lesson(Path("a.py")), run, is_live=True))
    assert "Run at build time on &lt;b&gt;Card&lt;/b&gt;" in box
    assert f"2026-01-02 · {shown} 580.1 (CUDA 13.0) · CuPy 14.2" in box


def test_a_lesson_saved_on_windows_gives_the_same_page(recorded):
    recorded.edit(LESSON, "A lesson", "Café")
    recorded.run("build", "--recorded", "--strict")
    clean = recorded.page("lessons/tour").article
    path = recorded.root / LESSON
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    recorded.run("build", "--recorded", "--strict")
    assert recorded.page("lessons/tour").article == clean
    assert clean.h1.get_text().startswith("Café")
