"""`--out` writes the format that its name says, whole or not at all, and closed to other users."""

import csv
import errno
import io
import json
import os
import stat

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from equichain.cli import score_output
from equichain.cli.output import table_bytes
from equichain.publishing import score_lines
from equichain.publishing.scores import Scores
from equichain.storage.backend import LocalFiles, StorageFault
from tests.support.projects import drafted


@pytest.fixture
def office(tmp_path):
    office = drafted(tmp_path)
    office.publish("F2")
    (office.folder / "sat.csv").write_text("id,total\n007,40\nX9,3\n")
    return office


def score(office, out, *options):
    return office.command("score", office.folder / "sat.csv", "--form", "F2", "--out", out, *options)


def actions(office):
    return [entry["action"] for entry in json.loads(office.command("log", "--format", "json").stdout)]


@pytest.mark.parametrize("fault", ["no folder", "full disk", "file in use", "store cannot be written"])
def test_scores_are_written_whole_and_logged_or_neither(office, tmp_path, monkeypatch, fault):
    def fail(error):
        def failing(*_):
            raise error

        return failing

    (folder := tmp_path / "out").mkdir()
    (out := folder / "scores.csv").write_text("last month's")
    with monkeypatch.context() as patch:
        if fault == "full disk":
            patch.setattr(os, "fsync", fail(OSError(errno.ENOSPC, "No space left on device")))
        elif fault == "file in use":
            patch.setattr(type(out), "replace", fail(OSError(errno.EACCES, "Permission denied")))
        elif fault == "store cannot be written":
            patch.setattr(LocalFiles, "create", fail(StorageFault("The store cannot be used.")))
        result = score(office, folder / "nowhere" / "scores.csv" if fault == "no folder" else out)
    assert result.exit_code == (4 if "store" in fault else 2)
    assert (out.read_text(), list(folder.iterdir()), "score" in actions(office)) == ("last month's", [out], False)


def test_a_tsv_file_has_tabs(office, tmp_path):
    assert score(office, tmp_path / "s.tsv").exit_code == 0
    rows = list(csv.DictReader(io.StringIO((tmp_path / "s.tsv").read_text()), delimiter="\t"))
    assert [(row["id"], float(row["raw"])) for row in rows] == [("007", 40), ("X9", 3)]


@pytest.mark.parametrize(
    "command",
    ["score t.xls", "score report.html", "score s.csv --format json", "table L.pdf", "report L.pdf", "export a.tar.gz"],
)
def test_a_name_that_promises_another_format_is_refused(office, command):
    name, out, *options = command.split()
    (out := office.folder / out).write_text("mine")
    arguments = {"score": [office.folder / "sat.csv", "--form", "F2"], "table": ["F2"]}.get(name, [])
    result = office.command(name, *arguments, "--out", out, *options)
    assert (result.exit_code, "End the name in" in result.stderr, out.read_text()) == (2, True, "mine")


def test_scores_and_reports_are_closed_to_others_and_keep_a_groups_access(office):
    scores, report = office.folder / "scores.dat", office.folder / "board.html"
    before = os.umask(0o022)
    try:
        assert score(office, scores, "--format", "csv").exit_code == 0
        assert office.command("report", "--out", report).exit_code == 0
        assert [stat.S_IMODE(path.stat().st_mode) for path in (scores, report)] == [0o640, 0o640]
        scores.chmod(0o664)
        os.umask(0o077)
        assert score(office, scores).exit_code == 0
    finally:
        os.umask(before)
    assert stat.S_IMODE(scores.stat().st_mode) == 0o660


IDS = st.lists(st.text("aZ09 -=+@,;\t\n\"'\\é\x1b.", min_size=1, max_size=5), min_size=1, max_size=7)


@given(IDS, st.sampled_from(["csv", "tsv", "json", "text"]), st.booleans())
def test_batches_give_the_bytes_that_formatting_each_row_gives(ids, output_format, with_ids):
    outcomes = {
        "raw": np.array([3.0, np.nan]),
        "equated": np.array([1 / 3, np.nan]),
        "excluded": np.array(["", '=no-shows, "late"\t{'], dtype=object),
        "version": np.array([1, 1], dtype=object),
    }
    outcomes = {name: cells[: len(ids)] for name, cells in outcomes.items()}
    rows, own = 998 + np.arange(len(ids)), pa.chunked_array([ids]) if with_ids else None
    scores = Scores("B", 1, own, rows, outcomes, np.arange(len(ids)) % 2, len(ids), {}, "", [])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(score_lines, "BATCH_ROWS", 3)
        written = b"".join(score_output.score_chunks(scores, output_format))
    assert written == table_bytes(scores.columns(), output_format)
