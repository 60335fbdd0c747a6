"""What `cuda-journal bench` does to its JSON file. A stand-in takes the place of the races."""

import json
from importlib import import_module

import pytest
from click.testing import CliRunner

from cuda_journal.cli import main
from cuda_journal.gpu.card import find_card

command = import_module("cuda_journal.cli.bench")
OLD = [
    {"op": op, "case": case}
    for op, case in [("scan", "a"), ("matmul", "b"), ("matmul", "c"), ("sparse", "é")]
]


@pytest.fixture
def raced(monkeypatch):
    names = []
    monkeypatch.setattr("cuda_journal.needs.unmet", lambda needs: None)
    monkeypatch.setattr(command, "_run", lambda name: names.append(name) or [{"op": name, "case": "new"}])
    return names


def bench(path, *operations):
    return CliRunner().invoke(main, ["bench", *operations, "--json", str(path)], catch_exceptions=False)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_naming_operations_keeps_the_rows_of_the_others_in_their_places(raced, tmp_path, encoding):
    path = tmp_path / "my rows.json"
    path.write_text(json.dumps(OLD, indent="\t", ensure_ascii=False), encoding, newline="\r\n")
    assert bench(path, "softmax", "matmul").exit_code == 0
    new = [{"op": op, "case": "new"} for op in ("matmul", "softmax")]
    assert json.loads(path.read_text("utf-8")) == [OLD[0], new[0], OLD[3], new[1]]


@pytest.mark.parametrize("exists", [False, True])
def test_a_new_or_empty_file_gets_only_what_was_named(raced, tmp_path, exists):
    path = tmp_path / "rows.json"
    if exists:
        path.touch()
    bench(path, "scan")
    assert json.loads(path.read_text()) == [{"op": "scan", "case": "new"}]


@pytest.mark.parametrize("data", [b'[{"op": "scan"', b'{"name": "x"}', b'[{"case": 1}]', b"7", b"\xff\xfe["])
def test_a_file_of_something_else_is_refused_before_any_race_and_kept(raced, tmp_path, data):
    (path := tmp_path / "rows.json").write_bytes(data)
    result = bench(path, "matmul")
    assert result.exit_code == 1 and "cannot be read as benchmark rows" in result.output
    assert (raced, path.read_bytes()) == ([], data)


def test_a_full_run_replaces_a_damaged_file(raced, tmp_path):
    (path := tmp_path / "rows.json").write_text("[{")
    bench(path)
    assert [row["op"] for row in json.loads(path.read_text())] == command.OPERATIONS


@pytest.mark.skipif(find_card() is not None, reason="this machine has a GPU")
def test_without_a_gpu_it_says_so(tmp_path):
    result = bench(tmp_path / "rows.json", "matmul")
    assert (result.exit_code, "need a GPU" in result.output) == (1, True)
    assert not (tmp_path / "rows.json").exists()
