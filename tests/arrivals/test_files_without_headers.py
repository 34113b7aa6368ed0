"""Files that `names` or `positions` describe, from their arrival to an appeal."""

import io

import pandas as pd
import pytest
from click.testing import CliRunner

from equichain.cli.main import main
from tests.support.arrivals import Desk

WINDOWS = ["A_2025-01-10", "A_2025-02-10", "A_2025-03-10"]


def save_with_names(desk, name):
    frame = desk.read(name)
    frame.to_csv(desk.file(name), index=False, header=False)
    return {"names": list(frame), "layout": "responses"}


def save_with_positions(desk, name):
    frame, items = desk.read(name), desk.windows.keys["A"]["item"].tolist()
    records = frame["id"].str.ljust(10) + frame[items].fillna(" ").agg("".join, axis=1)
    desk.file(name).write_text("\n".join(records) + "\n", encoding="utf-8")
    return {"positions": {"id": [1, 10], "responses": [11, 10 + len(items)]}}


@pytest.mark.parametrize("save", [save_with_names, save_with_positions])
def test_they_arrive_are_scored_and_regenerate_without_the_plan(tmp_path, save):
    desk = Desk(tmp_path)
    desk.give("A", "2025-03-10")
    totals = desk.right(WINDOWS[-1]).sum(axis=1).tolist()
    for name in WINDOWS:
        desk.plan["data"] = save(desk, name)
    desk.sign("A")
    scored = desk.score(WINDOWS[-1]).stdout_bytes
    assert pd.read_csv(io.BytesIO(scored))["raw"].tolist() == totals
    desk.path.unlink()
    again = ["regenerate", desk.file(WINDOWS[-1]), "--store", tmp_path / "store", "--out", tmp_path / "again.csv"]
    assert CliRunner().invoke(main, list(map(str, again))).exit_code == 0
    assert (tmp_path / "again.csv").read_bytes() == scored
