"""Three years of monthly windows, with a new form twice a year, a leak, a rekey and a new standard."""

import datetime
import io
import shutil

import pandas as pd
import pytest
from click.testing import CliRunner

from equichain.cli.main import main
from equichain.publishing.releasing import release_scores
from equichain.simulation.windows import ARRIVALS, Windows
from tests.support.arrivals import SCALE, Desk, pools
from tests.support.projects import Office

LEAK, REKEY, STANDARD = 17, 21, 27
"""Months, from 0."""


class Program(Desk):
    def __init__(self, folder):
        plan = {"name": "Three years", "base": "F1", "arrivals": ARRIVALS | {"examinees": 300}, "scale": SCALE}
        plan["data"] = {"exclude": [{"reason": "repeaters", "column": "attempt", "above": 1}]}
        Office.__init__(self, folder, plan | {"operations": {"scores": "released", "settle_seconds": 0}})
        self.windows = Windows(folder, seed=7, items=40, common=16, pretest=2)

    def close_the_month(self):
        """A run, a person's signature on any draft, and the release."""
        for form in (state := self.run()).drafts:
            assert not state.drafts[form].holds
            self.publish(form, "Reviewed", supersede=form in state.changed)
        release_scores(self.run())


@pytest.mark.long
def test_every_released_score_is_regenerated_after_three_years(tmp_path):
    program, plans, totals = Program(tmp_path), [], {}
    for month in range(36):
        form, date = f"F{month // 6 + 1}", datetime.date(2024 + month // 12, month % 12 + 1, 10)
        if month % 6 == 0:
            program.windows.add_form(form, f"F{month // 6}" if month else None)
        leaked = program.items(form)[:12] if month == LEAK else ()
        name = program.windows.give(form, date, 250, program.windows.random.normal(0, 0.1), leaked).stem
        totals[name] = program.right(name).sum(axis=1)
        if month == REKEY:
            item, key = program.windows.keys[form].loc[20, ["item", "key"]]
            also = "A" if key != "A" else "B"
            program.plan["forms"] = {form: {"rekey": {item: [key, also]}}}
        if month >= REKEY and form == "F4":
            totals[name] += program.read(name)[item] == also
        if month == STANDARD:
            scale = {"points": [[0, 0], [40, 1000]], "min": 0, "max": 1000, "cuts": {"pass": {"raw": 27, "form": form}}}
            program.plan["restarts"] = [{"from": date.replace(day=1), "form": form} | scale]
        program.close_the_month()
        plans.append(program.path.read_text())

    state, leak = program.state(), list(totals)[LEAK]
    assert [month for month in range(1, 36) if plans[month] != plans[month - 1]] == [REKEY, STANDARD]
    assert (state.holds, list(state.held_administrations.reasons)) == ({}, [leak])
    assert pools(state, "F4") == (list(totals)[18:20], list(totals)[12:LEAK])
    assert state.plan.chain("F6") == ["F5 from 2026-04-01", "F6"]
    released = {path.stem: path.read_bytes() for path in (tmp_path / "released").iterdir()}
    assert released.keys() == totals.keys() - {leak}
    scores = {name: pd.read_csv(io.BytesIO(content)) for name, content in released.items()}
    assert all(scores[name].raw.tolist() == totals[name].tolist() for name in scores)
    new = scores[list(totals)[STANDARD]]
    assert (new["cut pass"] == "pass").tolist() == (new.raw >= 27).tolist()

    before = list(totals)[REKEY - 1]
    moved = program.command("rescore", program.file(before), "--from", 1, "--to", 2, "--format", "csv").stdout
    answers = program.read(before)
    assert set(answers.id[answers[item] == also]) <= set(pd.read_csv(io.StringIO(moved)).id)
    assert program.command("reproduce").exit_code == program.command("verify").exit_code == 0

    # Years later only the candidates' files and the store are left.
    program.path.unlink()
    shutil.rmtree(tmp_path / "keys")
    for name, content in released.items():
        again = tmp_path / f"{name} again.csv"
        arguments = ["regenerate", program.file(name), "--store", tmp_path / "store", "--out", again]
        assert CliRunner().invoke(main, list(map(str, arguments))).exit_code == 0
        assert again.read_bytes() == content
