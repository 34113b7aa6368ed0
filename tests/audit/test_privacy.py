"""Planted ids and names appear in `score`'s output and nowhere else."""

import json
import re
import shutil
import subprocess
import sys
import zipfile

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from equichain.errors import DataError
from equichain.tasks.private import safe_message
from tests.support.chains import groups, link
from tests.support.damage import command, contents
from tests.support.prefect_server import environment_without_server
from tests.support.story import Folder, plan_with_files

MARKERS = re.compile(rb"zqmark|(?<![\w.])773100\d{3}\b|1987-06-05", re.IGNORECASE)
READERS = [["status"], ["table", "B"], ["why", "B"], ["log"], ["verify"], ["reproduce"], ["lineage"]]


@pytest.fixture
def planted(tmp_path):
    """Form A's ids are text and form B's are numbers. Some examinees are left out by a list of ids."""
    data = groups("AB", n=200)
    for name, frame in data.items():
        frame.insert(0, "id", [f"ZQMARK-{n}" if name == "A" else 773100000 + n for n in range(200)])
        frame["name"], frame["born"] = [f"Zqmark, Person {n}" for n in range(200)], "1987-06-05"
    plan = plan_with_files("AB", [link("B", "A")], name="Planted", operations={"lineage": "lineage.jsonl"})
    plan["data"] = {"exclude": [{"reason": "voided", "ids": "voided.csv"}]}
    voided = pd.DataFrame({"id": ["ZQMARK-3", "773100004"]})
    return Folder(tmp_path / "program").write(plan, **data, voided=voided)


def spoiled(frame):
    """A repeated id, an impossible score, and a name where a score should be."""
    frame = pd.concat([frame, frame[:1]], ignore_index=True).astype({"total": object, "V": object})
    frame.loc[5, "total"], frame.loc[6, "V"] = 99, frame.name[6]
    return frame


def unpacked(content):
    if content.startswith(b"PAR1"):
        table = pq.read_table(pa.BufferReader(content))
        return content + json.dumps(table.to_pydict()).encode()
    return content


def leaks(folder):
    """The files below a folder that hold a marker, looking inside zip and Parquet files."""
    files = contents(folder)
    for name in [name for name in files if name.endswith(".zip")]:
        with zipfile.ZipFile(folder / name) as zipped:
            files |= {f"{name}/{inner}": zipped.read(inner) for inner in zipped.namelist()}
    return sorted(name for name, content in files.items() if MARKERS.search(unpacked(content)))


def test_the_search_sees_inside_packed_files(tmp_path):
    pq.write_table(pa.table({"id": [773100007.0]}), tmp_path / "rows.parquet", compression="zstd")
    with zipfile.ZipFile(tmp_path / "audit.zip", "w", zipfile.ZIP_DEFLATED) as zipped:
        zipped.write(tmp_path / "rows.parquet", "rows.parquet")
    assert leaks(tmp_path) == ["audit.zip/rows.parquet", "rows.parquet"]


def test_only_score_shows_them(planted, monkeypatch):
    monkeypatch.chdir(planted.path)
    good = planted.read("A")
    with pytest.raises(DataError) as refused:
        planted.write(A=spoiled(good)).run()
    assert not MARKERS.search(safe_message(refused.value).encode())
    planted.write(A=good).run()
    planted.publish("B")
    for form in "AB":
        assert len(MARKERS.findall(command("score", f"{form}.csv", "--form", form).stdout_bytes)) == 200
    for arguments in [*READERS, ["export", "--out", "audit.zip"]]:
        result = command(*arguments)
        assert result.exit_code == 0
        assert not MARKERS.search(result.output_bytes), arguments
    assert leaks(planted.path) == ["A.csv", "B.csv", "voided.csv"]


@pytest.mark.long
def test_nor_do_logs_or_prefects_database_hold_them(planted, tmp_path):
    environment = environment_without_server(tmp_path / "home") | {"PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "INFO"}

    def equichain(*arguments, status=0):
        result = subprocess.run(
            [sys.executable, "-m", "equichain", *arguments], cwd=planted.path, env=environment, capture_output=True
        )
        assert result.returncode == status, result.stderr
        return result.stdout + result.stderr

    good = planted.read("A")
    planted.write(A=spoiled(good))
    refusal = equichain("run", status=2)
    assert b"A.csv" in refusal
    planted.write(A=good)
    printed = equichain("run") + equichain("publish", "B", "--by", "psychometrician")
    assert b"ZQMARK-199" in equichain("score", "A.csv", "--form", "A")
    printed += equichain("export", "--out", "audit.zip") + equichain("report", "--out", "again.html")

    databases = [content for content in contents(tmp_path / "home").values() if content.startswith(b"SQLite")]
    recorded = b"".join(contents(tmp_path / "home").values())
    assert databases and b"Planted: validate A" in recorded and b"Refused: A.csv" in recorded
    assert (planted.path / "lineage.jsonl").exists()
    assert not MARKERS.search(printed)
    assert not MARKERS.search(refusal), refusal
    assert leaks(tmp_path) == ["program/A.csv", "program/B.csv", "program/voided.csv"]

    for source in planted.path.glob("*.csv"):
        source.unlink()
    shutil.rmtree(tmp_path / "home")
    moved = str((planted.path / "store").rename(tmp_path / "moved"))
    assert b"is sound" in equichain("verify", "--store", moved)
    assert b"Reproduced 2 conversions" in equichain("reproduce", "--store", moved)
